use std::fs;

use super::{Bench, assert_error, assert_says};
use crate::support::running::{Running, until};
use crate::support::{Report, Scratch};

fn closed_parts(scratch: &Scratch, folder: &str) -> Vec<String> {
    let names = fs::read_dir(scratch.path(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    let names = names.map(|name| name.into_string().unwrap()).filter(|name| name.starts_with("shop.0"));
    let mut names: Vec<String> = names.collect();
    names.sort();
    names
}

/// Every part of a run of `steady`, with its calls of `beat` and its milliseconds of CPU time.
fn rotate_under(options: &[&str]) -> (Vec<Report>, u64, u64) {
    let scratch = Scratch::new();
    scratch.compile("cc", "interchange/steady.c", "steady", &[]);
    let start = ["session", "start", "--rotate", "150ms", "--keep", "1000", "-o", "shop.vsp"];
    scratch.vesper(&[&start, options].concat()).success();
    let mut steady =
        Running::start(&mut scratch.vesper_command(&["session", "launch", "--wait", "--", "./steady"]));
    until("a part has only beats", || {
        let last = closed_parts(&scratch, ".").pop().map(|part| scratch.report("functions", &[&part]));
        last.is_some_and(|part| part.find("beat").is_some() && part.find("early").is_none())
    });
    let closed = closed_parts(&scratch, ".").len();
    until("three more are closed", || closed_parts(&scratch, ".").len() >= closed + 3);
    assert_eq!(steady.wait(), Some(0));
    let said = steady.output.expect("beats");
    let (beats, cpu_ms) = said.split_once(" in ").unwrap();
    scratch.vesper(&["session", "stop"]).success();

    let files = closed_parts(&scratch, ".").into_iter().chain(["shop.vsp".to_owned()]);
    let parts: Vec<Report> = files.map(|file| scratch.report("functions", &[&file])).collect();
    for (pair, number) in parts.windows(2).zip(1..) {
        let field = |part: &Report, name: &str| part.0["run"][name].as_u64().unwrap();
        assert_eq!(field(&pair[0], "part"), number);
        let end = field(&pair[0], "started_unix_ns") + field(&pair[0], "duration_ns");
        assert_eq!(end, field(&pair[1], "started_unix_ns"));
        assert!(pair[0].0["quality"]["damage"].is_null());
    }
    (parts, beats.parse().unwrap(), cpu_ms.parse().unwrap())
}

fn sum(parts: &[Report], function: &str, field: &str) -> u64 {
    parts.iter().filter_map(|part| part.find(function)).map(|row| row[field].as_u64().unwrap()).sum()
}

#[test]
fn every_call_is_in_exactly_one_part() {
    let (parts, beats, _) = rotate_under(&["--method", "instrument"]);
    assert_eq!(["beat", "early", "main"].map(|function| sum(&parts, function, "calls")), [beats, 1, 1]);
    assert!(parts.iter().filter(|part| part.find("beat").is_some()).count() >= 3);
}

#[test]
fn every_sample_is_in_exactly_one_part() {
    let (parts, _, cpu_ms) = rotate_under(&[]);
    // The recorder counts the samples that it takes, apart from where it puts them.
    for part in &parts {
        assert_eq!(part.0["quality"]["samples_taken"], part.samples());
    }
    let samples = sum(&parts, "main", "inclusive_samples");
    assert!((cpu_ms * 7 / 10..cpu_ms * 13 / 10).contains(&samples), "{samples} samples of {cpu_ms} ms");
}

#[test]
fn only_the_newest_parts_are_kept_and_a_later_session_numbers_on() {
    let bench = Bench::plain("sample");
    let newest = || closed_parts(&bench.scratch, ".").pop().unwrap_or_default();
    fs::write(bench.scratch.path("shop.000001.vsp"), "not a profile").unwrap();
    for wanted in ["shop.000006.vsp", "shop.000012.vsp"] {
        let before = newest();
        bench.start(&["--rotate", "100ms", "--keep", "2", "-o", "shop.vsp"]);
        until("it has rotated", || newest().as_str() >= wanted && newest() > before);
        assert_says(&bench.session(&["stop"]).stderr, "part");
        assert_eq!(closed_parts(&bench.scratch, ".").len(), 3);
    }
    assert_eq!(fs::read_to_string(bench.scratch.path("shop.000001.vsp")).unwrap(), "not a profile");
    assert_error(&bench.attempt(&["start", "--rotate", "1s", "-o", "/dev/null"]), "must be a regular file");
}

#[test]
fn a_part_that_cannot_be_saved_goes_on() {
    let bench = Bench::plain("sample");
    bench.scratch.command("mkdir").arg("out").status().unwrap();
    bench.start(&["--rotate", "100ms", "--keep", "1000", "-o", "out/shop.vsp"]);
    bench.scratch.tool("chmod", &["a-w", "out"]);
    bench.worker().work("first");
    until("it has failed", || {
        let open =
            bench.scratch.vesper(&["report", "out/shop.vsp", "--view", "functions", "--format", "json"]);
        open.stdout.contains("longer than --rotate says") && open.stdout.contains("first")
    });
    bench.scratch.tool("chmod", &["u+w", "out"]);
    until("it is saved", || {
        let mut parts = closed_parts(&bench.scratch, "out").into_iter();
        parts.any(|part| bench.scratch.report("functions", &[&format!("out/{part}")]).find("first").is_some())
    });
}
