//! A program switches its own recording, from inside calls that no probe has seen begin.

use std::collections::BTreeMap;

use super::built_with_api;
use crate::instrumenting::probed::{assert_calls, assert_paths, figure, paths_to, printed, record_unchanged};

#[test]
fn a_region_is_counted_under_its_true_callers() {
    let scratch = built_with_api("regions");
    for timing in ["exact", "counts"] {
        record_unchanged(&scratch, &["--paused", "--timing", timing], &["./regions"]);
        let deep = format!("main{}", " descend".repeat(101));
        let callers = [
            "main sort qsort compare",
            "main interrupt raise handle",
            &deep,
            "main with_array",
            "main across_returns",
            "main across_a_jump",
            "main across_fibers",
            "fiber pause_fiber",
            "main in_a_child",
            "in_a_thread",
        ];
        let expected: BTreeMap<_, _> = callers.iter().map(|path| (format!("{path} wanted"), 2)).collect();
        assert_eq!(paths_to(&scratch, "wanted"), expected);
        assert_calls(&scratch, &[("unwanted", 0), ("main", 0), ("switch_on", 0), ("switch_off", 2)]);
        assert!(scratch.report("functions", &[]).find("vesper_stop").is_none());
    }
}

#[test]
fn threads_that_switch_without_pause_lose_no_call() {
    let scratch = built_with_api("flicker");
    let run = record_unchanged(&scratch, &["--paused"], &["./flicker"]);
    assert_paths(&scratch, &[("flicker one_round wanted", printed(&run)["wanted"])]);
    assert_calls(&scratch, &[("unwanted", 0), ("one_round", 0)]);
}

#[test]
fn a_mark_that_cannot_be_sent_costs_no_call() {
    let scratch = built_with_api("no_descriptors");
    record_unchanged(&scratch, &[], &["./no_descriptors"]);
    assert_calls(&scratch, &[("wanted", 2)]);
}

#[test]
fn a_part_of_a_call_is_no_minimum() {
    let scratch = built_with_api("parts");
    record_unchanged(&scratch, &["--paused"], &["./parts"]);
    let functions = scratch.report("functions", &[]);
    assert_eq!(figure(&functions, "request", "calls"), 2);
    assert!(figure(&functions, "request", "elapsed_min_ns") >= 49_000_000, "{:#}", functions.row("request"));
}
