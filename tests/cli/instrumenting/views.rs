//! The views of a real instrumented run.

use serde_json::Value;

use crate::support::{Scratch, have};

#[rustfmt::skip]
const VIEWS: [&str; 9] = [
    "summary", "functions", "call-tree", "hot-path", "caller-callee", "modules", "lines", "instructions",
    "processes",
];

/// The folder, and the summary that `record` printed.
fn orders(options: &[&str]) -> Option<(Scratch, String)> {
    let scratch = have(&["gcc"]).then(Scratch::new)?;
    scratch.compile("gcc", "reports/orders.c", "orders", &[]);
    let summary =
        scratch.record(&[&["--method", "instrument"], options, &["--", "./orders"]].concat()).stderr;
    Some((scratch, summary))
}

fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn calls_of(rows: &[Value]) -> Vec<(&str, u64)> {
    rows.iter().map(|row| (row["function"].as_str().unwrap(), row["calls"].as_u64().unwrap())).collect()
}

#[test]
fn the_summary_ranks_functions_and_says_which_figures_to_doubt() {
    let Some((scratch, text)) = orders(&["--include-small", "--timing", "exact"]) else { return };
    for part in [
        "Most Called Functions",
        "Functions With Most Individual Work",
        "Functions Taking Longest",
        "Application time is an estimate",
        "tax is also inlined at 1 place",
        "-fno-inline",
        "--exclude tiny",
    ] {
        assert!(unwrapped(&text).contains(part), "no {part:?} in:\n{text}");
    }
    let summary = scratch.report("summary", &[]).0;
    assert_eq!(
        calls_of(summary["most_called"].as_array().unwrap())[..2],
        [("tiny", 1_000_000), ("price", 21)]
    );
    // A thread that waits throughout can outlast it, once the probes' cost is taken off.
    let longest = summary["longest"].as_array().unwrap();
    assert!(longest.iter().take(3).any(|row| row["function"] == "main"), "{text}");
    assert!(!summary["most_work"].to_string().contains("pthread_cond_wait"), "{text}");
}

#[test]
fn rows_have_their_own_calls_in_every_shape_of_tree() {
    let Some((scratch, _)) = orders(&["--include-small", "--timing", "exact"]) else { return };
    let tree = |flags: &[&str]| scratch.report("call-tree", flags);
    assert_eq!(calls_of(tree(&["--root", "sort"]).rows()), [("sort", 7), ("qsort", 7), ("compare", 7)]);
    assert_eq!(calls_of(tree(&["--root", "sort", "--just-my-code"]).rows()), [("sort", 7), ("compare", 7)]);
    let edges = scratch.report("caller-callee", &["--function", "price", "--metric", "calls"]);
    assert_eq!(calls_of(edges.rows()), [("descend", 20), ("main", 1), ("price", 21)]);

    for view in ["functions", "call-tree", "modules", "lines", "instructions", "processes"] {
        let report = scratch.report(view, &[]);
        let calls: u64 = report.rows().iter().map(|row| row["calls"].as_u64().unwrap()).sum();
        assert_eq!(report.0["totals"]["calls"], calls, "{view}");
        for row in report.rows().iter().filter(|row| row["calls"] != 0 && view != "processes") {
            let times = ["min", "mean", "max"].map(|of| row[format!("elapsed_{of}_ns")].as_u64().unwrap());
            assert!(times.is_sorted(), "{row}");
        }
    }
    let part = scratch.report("functions", &["--from", "0s"]);
    assert_eq!(part.row("descend")["elapsed_max_ns"], Value::Null);
}

#[test]
fn no_view_or_error_speaks_of_samples() {
    for timing in ["exact", "counts"] {
        let Some((scratch, _)) = orders(&["--timing", timing]) else { return };
        let mut said = String::new();
        for view in VIEWS {
            for format in ["text", "json", "csv"] {
                let output = scratch.vesper(&["report", "--view", view, "--format", format]).success();
                said.extend([output.stdout, output.stderr]);
            }
        }
        let small = scratch.vesper(&["report", "--view", "functions", "--function", "tiny"]);
        assert!(small.code == Some(2) && small.stderr.contains("--include-small"), "{small:?}");
        let said = unwrapped(&(said + &small.stderr)).replace("--method sample", "");
        assert!(!said.contains("sample"), "{said}");
    }
}

#[test]
fn adaptive_timing_marks_the_hot_short_function_and_not_its_callers_total() {
    let Some((scratch, text)) = orders(&["--include-small", "--timing", "adaptive"]) else { return };
    assert!(unwrapped(&text).contains("of the time is estimated"), "{text}");
    assert!(!text.contains("Probes cost more"), "{text}");
    let functions = scratch.report("functions", &[]);
    let is_marked = |name: &str, field: &str| functions.row(name)["estimated"].to_string().contains(field);
    assert!(is_marked("tiny", "elapsed_inclusive_ns") && is_marked("tiny", "elapsed_exclusive_ns"));
    assert!(is_marked("main", "elapsed_max_ns") && !is_marked("main", "elapsed_inclusive_ns"));
    assert_eq!(functions.row("tiny")["elapsed_max_ns"], Value::Null);
    assert_eq!(functions.row("tiny")["untimed_calls"], functions.0["totals"]["untimed_calls"]);
    assert!(functions.0["quality"]["slowdown"].as_f64().unwrap() >= 1.0);
}
