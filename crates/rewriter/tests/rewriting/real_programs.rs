//! Copies of installed programs, with all but their small functions selected.

use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};
use vesper_rewriter::{Choice, Plan, Survey};

use crate::workshop::{Counts, Instrumented, Workshop, function_names, source, succeed};

/// Each FDE that `readelf` finds belongs to one listed function, but for the PLT's and `_start`'s.
fn assert_nothing_is_lost(workshop: &Workshop, original: &Path, bytes: &[u8], survey: &Survey) {
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(bytes).unwrap();
    let plts = file.sections().filter(|section| section.name().unwrap().contains("plt"));
    let plts: Vec<_> = plts.map(|plt| plt.address()..plt.address() + plt.size()).collect();
    let mut owned: Vec<u64> =
        (0..survey.functions().len()).flat_map(|of| survey.ranges_of(of)).map(|range| range.start).collect();
    owned.sort_unstable();
    assert!(owned.is_sorted_by(|low, high| low < high), "a part has two owners");

    let frames =
        succeed(workshop.command("readelf").arg("--debug-dump=frames,no-follow-links").arg(original));
    let ranges = frames.lines().filter_map(|line| line.split_once(" pc=")?.1.split_once(".."));
    let starts = ranges.filter(|(start, end)| start != end).map(|of| u64::from_str_radix(of.0, 16).unwrap());
    let starts = starts.filter(|start| *start != file.entry() && !plts.iter().any(|plt| plt.contains(start)));
    let (found, lost): (Vec<u64>, Vec<u64>) = starts.partition(|start| owned.binary_search(start).is_ok());
    assert!(lost.is_empty() && found.len() >= owned.len(), "{} are lost: {lost:x?}", lost.len());
}

fn instrument(workshop: &Workshop, original: &Path, output: &str) -> Instrumented {
    let bytes = std::fs::read(original).unwrap();
    let survey = Survey::of(&bytes).unwrap();
    assert_nothing_is_lost(workshop, original, &bytes, &survey);
    let choices: Vec<_> =
        survey.functions().iter().map(|of| if of.is_small { Choice::Small } else { Choice::Probe }).collect();
    let rewritten =
        survey.rewrite(&Plan { insertions: &[], choices: &choices, seed: 1, runtime: None }).unwrap();
    Instrumented {
        path: workshop.write(output, &rewritten.bytes),
        account: rewritten.account,
        names: function_names(&bytes),
    }
}

#[track_caller]
fn assert_covered(instrumented: &Instrumented, counts: &Counts, least_called: usize) {
    let (probed, refused) = (instrumented.account.probed.len(), instrumented.account.unprobed.len());
    let selected = probed + refused;
    assert!(refused * 200 <= selected, "{refused} of {selected} have an obstacle");
    assert!(counts.0.len() >= least_called, "only {} functions were called", counts.0.len());
    counts.expect(&[("never entered", 0), ("wrong frame", 0)]);
}

#[track_caller]
fn check_program(workshop: &Workshop, original: &Path, arguments: &[&str], least_called: usize) -> Counts {
    let name = original.file_name().unwrap().to_str().unwrap();
    let instrumented = instrument(workshop, original, name);
    let counts = workshop.compare(original, &instrumented, arguments);
    assert_covered(&instrumented, &counts, least_called);
    counts
}

#[track_caller]
fn check_library(workshop: &Workshop, name: &str, program: &Path, arguments: &[&str]) -> Counts {
    let original = PathBuf::from(workshop.tool(&format!("gcc -print-file-name={name}")).trim());
    let library = instrument(workshop, &original, &format!("lib/{name}"));
    let expected = succeed(workshop.command(program).args(arguments));
    let output = workshop
        .record(workshop.command(program).args(arguments).env("LD_LIBRARY_PATH", workshop.path("lib")));
    assert_eq!((output.status.code(), String::from_utf8(output.stdout).unwrap()), (Some(0), expected));
    let counts = workshop.counts(&library);
    assert_covered(&library, &counts, 20);
    counts
}

#[test]
fn lua() {
    let script = "local words = coroutine.wrap(function() for n = 1, 99 do coroutine.yield(n .. 'x') end end)
        for n = 1, 99 do print(pcall(error, words():upper()), n // 7, 2 ^ n) end";
    let counts = check_program(&Workshop::new(), Path::new("/usr/bin/lua5.4"), &["-e", script], 200);
    counts.expect(&[("lua_resume", 99), ("lua_error", 99)]).expect_balance();
}

#[test]
fn python() {
    let script =
        "import json, re; print(json.dumps(sorted({re.sub('1', 'x', str(n ** 9)) for n in range(999)})))";
    check_program(&Workshop::new(), Path::new("/usr/bin/python3"), &["-c", script], 1000);
}

#[test]
fn git() {
    let arguments = ["diff", "--no-index", "--word-diff", &source("calls.c"), &source("nested.c")];
    check_program(&Workshop::new(), Path::new("/usr/bin/git"), &arguments, 200);
}

#[test]
fn cargo() {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let arguments = ["metadata", "--offline", "--no-deps", "--format-version=1", "--manifest-path", manifest];
    check_program(&Workshop::new(), Path::new(env!("CARGO")), &arguments, 1000);
}

#[test]
fn sqlite() {
    let query = "with recursive up(n) as (select 1 union all select n + 1 from up where n < 999)
        select n % 7, sum(n), group_concat(hex(n)) from up group by 1 order by 2";
    let counts =
        check_library(&Workshop::new(), "libsqlite3.so.0", Path::new("sqlite3"), &[":memory:", query]);
    counts.expect(&[("sqlite3_open_v2", 1)]);
}

#[test]
fn the_cpp_library() {
    let workshop = Workshop::new();
    let program = workshop.build("g++ -std=c++14", &["exceptions.cpp"], "exceptions");
    check_library(&workshop, "libstdc++.so.6", &program, &[])
        .expect(&[("__cxa_throw", 8), ("__cxa_rethrow", 2)]);
}
