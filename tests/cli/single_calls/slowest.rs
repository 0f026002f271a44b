use serde_json::{Value, json};

use super::{MS, requests};
use crate::instrumenting::probed::{assert_calls, figure, notices, record, record_unchanged};
use crate::support::{Dotnet, Report, Scratch, finish};

/// The depth, the function and the calls of each row of one call, in the order of those.
fn tree(view: &Report, call: &Value) -> Vec<(u64, String, u64)> {
    let number = |row: &Value, field: &str| row[field].as_u64().unwrap();
    let rows = view.rows().iter().filter(|row| row["call"] == call["call"]);
    let own: u64 = rows.clone().map(|row| number(row, "elapsed_exclusive_ns")).sum();
    assert_eq!(own, number(call, "elapsed_ns"));
    let mut rows: Vec<_> = rows
        .map(|row| (number(row, "depth"), row["function"].as_str().unwrap().to_owned(), number(row, "calls")))
        .collect();
    rows.sort();
    rows
}

fn rows(expected: &[(u64, &str, u64)]) -> Vec<(u64, String, u64)> {
    expected.iter().map(|&(depth, name, calls)| (depth, name.to_owned(), calls)).collect()
}

fn calls(view: &Report) -> &[Value] {
    view.0["calls"].as_array().unwrap()
}

#[track_caller]
fn call_led_by<'r>(view: &'r Report, function: &str) -> &'r Value {
    let is_long = |call: &&Value| call["differences"][0]["extra_ns"].as_u64() > Some(399 * MS);
    let found =
        calls(view).iter().filter(is_long).find(|call| call["differences"][0]["function"] == function);
    found.unwrap_or_else(|| panic!("{:#}", view.0["calls"]))
}

#[test]
fn each_slow_call_has_its_own_tree_and_says_what_differed() {
    let scratch = requests();
    let run = record_unchanged(&scratch, &["--slowest", "handle"], &["./requests", "serve"]);
    assert!(run.stderr.contains("vesper report --view slowest"), "{}", run.stderr);
    assert_calls(&scratch, &[("handle", 1000), ("compare", 999 * 100 + 6_000_000)]);
    let view = scratch.report("slowest", &[]);
    assert_eq!(calls(&view).len(), 11);
    assert_eq!(
        tree(&view, &calls(&view)[0]),
        rows(&[(0, "handle", 1), (1, "lookup", 1), (2, "compare", 100)])
    );
    let longest = figure(&scratch.report("functions", &[]), "handle", "elapsed_max_ns");
    assert!(calls(&view)[1]["elapsed_ns"].as_u64().unwrap().abs_diff(longest) < longest / 1000);

    let sleeper = call_led_by(&view, "usleep");
    let napping =
        [(0, "handle", 1), (1, "flush", 1), (1, "lookup", 1), (2, "compare", 100), (2, "usleep", 1)];
    assert_eq!(tree(&view, sleeper), rows(&napping));
    assert_eq!((&sleeper["thread"], &sleeper["callers"]), (&json!("server"), &json!(["serve"])));
    let nap = &sleeper["differences"][0];
    assert!(
        nap["via"] == json!(["flush"])
            && nap["typical_calls"] == 0
            && nap["off_core_ns"].as_u64() > Some(390 * MS)
    );

    let search = view.rows().iter().find(|row| row["calls"] == 6_000_000).unwrap();
    assert!(
        search["typical_calls"] == 100 && search["estimated"].to_string().contains("elapsed_inclusive_ns")
    );
    let searcher = calls(&view).iter().find(|call| call["call"] == search["call"]).unwrap();
    assert!(searcher["differences"].to_string().contains("6000000"), "{searcher:#}");
    assert!(search["start_ns"].as_u64().unwrap() > sleeper["start_ns"].as_u64().unwrap() + 400 * MS);

    let text = scratch.vesper(&["report", "--view", "slowest"]).success().stdout;
    assert!(text.contains("in usleep, under flush"), "{text}");
    let csv = scratch.vesper(&["report", "--view", "slowest", "--format", "csv"]).success().stdout;
    assert!(csv.starts_with("call,depth,") && csv.lines().count() == view.rows().len() + 1);
    call_led_by(&scratch.report("slowest", &["--just-my-code"]), "flush");
    let later = format!("{}ns", search["start_ns"]);
    assert!(scratch.report("slowest", &["--from", &later]).find("usleep").is_none());
}

#[test]
fn a_tree_with_too_many_paths_keeps_the_costly_ones() {
    let scratch = requests();
    record(&scratch, &["--slowest", "sprawl", "--timing", "exact"], &["./requests", "sprawl"]).success();
    let view = scratch.report("slowest", &[]);
    let rows = tree(&view, &calls(&view)[1]);
    assert!(calls(&view)[1]["abridged"] == true && (2048..=4096).contains(&rows.len()));
    assert!(figure(&view, "usleep", "elapsed_inclusive_ns") >= 399 * MS);
}

#[test]
fn jumps_fibers_and_recursion_leave_nothing_in_the_next_call() {
    let scratch = requests();
    record_unchanged(&scratch, &["--slowest", "attempt", "--timeline"], &["./requests", "attempt"]);
    let view = scratch.report("slowest", &[]);
    let nested = [
        (0, "attempt", 1),
        (1, "attempt", 1),
        (1, "lookup", 1),
        (2, "compare", 2),
        (2, "lookup", 1),
        (3, "compare", 1),
    ];
    assert_eq!(tree(&view, calls(&view).last().unwrap()), rows(&nested));
    assert!(notices(&scratch).contains("--slowest passed over"));
}

#[test]
fn a_session_keeps_them_between_marks_and_after_a_kill() {
    let scratch = requests();
    scratch
        .vesper(&["session", "start", "--method", "instrument", "--slowest", "handle", "--timeline"])
        .success();
    scratch.vesper(&["session", "launch", "--wait", "--", "./requests", "50"]).success();
    scratch.vesper(&["session", "mark", "1"]).success();
    scratch.vesper(&["session", "launch", "--wait", "--", "./requests", "4", "dies"]);
    scratch.vesper(&["session", "stop"]).success();
    let kept = |filter: &[&str]| calls(&scratch.report("slowest", filter)).len() - 1;
    assert_eq!([kept(&[]), kept(&["--to", "mark:1"]), kept(&["--from", "mark:1"])], [10, 10, 4]);
}

#[test]
fn each_part_of_a_long_session_has_calls_of_its_own() {
    let scratch = requests();
    finish(scratch.command("mkdir").arg("parts")).success();
    let options = [
        "--method",
        "instrument",
        "--slowest",
        "handle",
        "--timeline",
        "--rotate",
        "150ms",
        "--keep",
        "1000",
    ];
    scratch.vesper(&[&["session", "start", "-o", "parts/run.vsp"], &options[..]].concat()).success();
    scratch.vesper(&["session", "launch", "--wait", "--", "./requests", "serve"]).success();
    scratch.vesper(&["session", "stop"]).success();
    let files = std::fs::read_dir(scratch.path("parts")).unwrap().map(|entry| entry.unwrap().path());
    let parts = Vec::from_iter(files.map(|file| scratch.report("slowest", &[file.to_str().unwrap()])));
    let with =
        |is_wanted: fn(&Value) -> bool| parts.iter().filter(|part| part.rows().iter().any(is_wanted)).count();
    assert_eq!([with(|row| row["function"] == "usleep"), with(|row| row["calls"] == 6_000_000)], [1, 1]);
    assert!(with(|row| row["call"] == 10) >= 2);
    let sum = |of: fn(&Value) -> &Value| parts.iter().map(|part| of(&part.0).as_u64().unwrap()).sum::<u64>();
    let timed = sum(|part| &part["totals"]["calls"]) - sum(|part| &part["totals"]["untimed_calls"]);
    assert_eq!(sum(|part| &part["quality"]["timeline"]["calls"]), timed);
}

#[test]
fn a_mistake_is_explained() {
    let scratch = requests();
    let run = record(&scratch, &["--slowest", "handel"], &["./requests", "3"]).success();
    assert!(
        run.stderr.contains("--slowest handel matches no function")
            && notices(&scratch).contains("mean handle?")
    );
    let counted = record(&scratch, &["--slowest", "handle", "--timing", "counts"], &["./requests", "3"]);
    assert!(counted.code == Some(125) && counted.stderr.contains("--timing counts"));
    record(&scratch, &[], &["./requests", "3"]).success();
    let view = scratch.vesper(&["report", "--view", "slowest"]);
    assert!(view.code == Some(2) && view.stderr.contains("--slowest SPEC"));
}

#[test]
fn managed_calls_are_kept_alike() {
    let (Some(dotnet), scratch) = (Dotnet::find(), Scratch::new()) else { return };
    dotnet.compile(&scratch, "requests", &["single_calls/requests.cs"], &[]);
    record(&scratch, &["--slowest", "Requests.Handle", "--timeline"], &["dotnet", "requests.dll"]).success();
    let view = scratch.report("slowest", &["--just-my-code"]);
    let (handle, lookup) = ("Shop.Requests.Handle(int)", "Shop.Requests.Lookup(int)");
    let sleeper = call_led_by(&view, "Shop.Requests.Flush()");
    assert_eq!(
        tree(&view, sleeper),
        rows(&[(0, handle, 1), (1, "Shop.Requests.Flush()", 1), (1, lookup, 3)])
    );
    let functions = scratch.report("functions", &[]);
    assert!(figure(&functions, handle, "elapsed_p50_ns") < 10 * MS);
    assert_eq!(super::timeline::entries(&scratch, handle).len(), 200);
}

#[test]
fn a_function_that_can_end_in_a_tail_call_is_said_to_lose_that_time() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "single_calls/tail.c", "tail", &[]);
    for (function, is_warned) in [("handle", true), ("serve", false), ("reply", false)] {
        record(&scratch, &["--include-small", "--slowest", function], &["./tail"]).success();
        assert_eq!(notices(&scratch).contains(&format!("{function} can end in a tail call")), is_warned);
    }
}
