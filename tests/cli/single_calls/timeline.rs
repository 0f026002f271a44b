use std::fs;

use serde_json::Value;

use super::requests;
use crate::instrumenting::probed::{figure, record};
use crate::support::Scratch;

/// The `B` events of a function in the Chrome trace, which must be well nested and in order.
pub fn entries(scratch: &Scratch, function: &str) -> Vec<Value> {
    scratch.vesper(&["export", "--format", "chrome", "-o", "trace.json"]).success();
    let trace: Value = serde_json::from_slice(&fs::read(scratch.path("trace.json")).unwrap()).unwrap();
    let (events, mut open) = (trace["traceEvents"].as_array().unwrap(), Vec::new());
    for event in events {
        match event["ph"].as_str().unwrap() {
            "B" => open.push(event),
            "E" => {
                let entry = open.pop().unwrap();
                assert!(entry["name"] == event["name"] && entry["ts"].as_f64() <= event["ts"].as_f64());
            }
            _ => {}
        }
    }
    assert!(open.is_empty());
    events.iter().filter(|event| event["ph"] == "B" && event["name"] == function).cloned().collect()
}

#[test]
fn it_has_every_call_in_order_also_of_a_killed_program() {
    let scratch = requests();
    record(&scratch, &["--timeline", "--timing", "exact", "-o", "run.vsp"], &["./requests", "30", "dies"]);
    let written = scratch.vesper(&["classic", "VSPerfReport", "run.vsp", "/CallTrace"]).success();
    assert!(!written.stderr.contains("timeline"), "{}", written.stderr);
    let csv = fs::read_to_string(scratch.path("run_CallTrace.csv")).unwrap();
    let rows: Vec<Vec<&str>> =
        csv.lines().skip(1).map(|line| line.split(',').map(|it| it.trim_matches('"')).collect()).collect();
    assert!(rows.is_sorted_by_key(|row| row[1].parse::<u64>().unwrap()));

    let ours = rows.iter().filter(|row| ["main", "handle", "lookup", "compare"].contains(&row[5]));
    let events: String =
        ours.map(|row| if row[0] == "Enter" { format!("({}", &row[5][..1]) } else { ")".into() }).collect();
    assert_eq!(events, format!("(m{})", format!("(h(l{}))", "(c)".repeat(100)).repeat(30)));

    let elapsed =
        |function| rows.iter().filter(move |row| row[0] == "Exit" && row[5] == function).map(|row| row[7]);
    assert_eq!(Vec::from_iter(elapsed("main")), [""]);
    let sum: u64 = elapsed("handle").map(|ns| ns.parse::<u64>().unwrap()).sum();
    let total = figure(&scratch.report("functions", &[]), "handle", "elapsed_inclusive_ns");
    assert!(sum.abs_diff(total) < total / 10, "{sum} and {total}");
    assert_eq!(entries(&scratch, "compare").len(), 3000);
}

#[test]
fn a_full_ring_says_what_it_dropped() {
    let scratch = requests();
    let run = record(&scratch, &["--timeline-limit", "1000", "--timing", "exact"], &["./requests", "300"])
        .success();
    assert!(run.stderr.contains("The timeline was full"), "{}", run.stderr);
    let functions = scratch.report("functions", &[]).0;
    let count = |field: &str| functions["quality"]["timeline"][field].as_u64().unwrap();
    assert_eq!(
        (count("calls"), count("calls") + count("dropped")),
        (1000, functions["totals"]["calls"].as_u64().unwrap())
    );
    assert_eq!(entries(&scratch, "main").len(), 1);

    let run = record(&scratch, &["--timeline"], &["./requests", "3000"]).success();
    let functions = scratch.report("functions", &[]).0;
    let [kept, untimed, all] = [
        &functions["quality"]["timeline"]["calls"],
        &functions["totals"]["untimed_calls"],
        &functions["totals"]["calls"],
    ]
    .map(|count| count.as_u64().unwrap());
    assert!(
        kept + untimed == all && untimed > 0 && run.stderr.contains("lacks"),
        "{kept} {untimed} {}",
        run.stderr
    );
}

#[test]
fn a_classic_trace_has_one_on_request() {
    let scratch = requests();
    let classic = |words: &[&str]| scratch.vesper(&[&["classic"], words].concat());
    classic(&[
        "VSPerfCmd",
        "/Start:Trace",
        "/Timeline",
        "/Output:run.vsp",
        "/Launch:./requests",
        "/Args:2",
        "/Shutdown",
    ])
    .success();
    classic(&["VSPerfReport", "run.vsp", "/CallTrace", "/Xml"]).success();
    let xml = fs::read_to_string(scratch.path("run_CallTrace.xml")).unwrap();
    assert_eq!(xml.matches("FunctionName=\"compare\"").count(), 400);

    record(&scratch, &["-o", "sums.vsp"], &["./requests", "2"]).success();
    assert!(classic(&["VSPerfReport", "sums.vsp", "/CallTrace"]).stderr.contains("/Start:Trace /Timeline"));
}
