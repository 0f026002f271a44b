//! Adaptive timing, on the benchmark's programs with known shares.

use std::collections::BTreeMap;

use super::probed::*;
use crate::support::{Finished, Report, Scratch, finish};

/// With the second, `perf_event_open` fails with EPERM, as in a default container.
const LAUNCHERS: [&[&str]; 2] = [&[], &["./deny", "298", "1"]];
const SLEEP_NS: u64 = 10_000_000;
const CALLS_BETWEEN_SLEEPS: u64 = 100_000;

/// Builds a program of `bench/workloads` as `program`.
fn workload(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc", &format!("../../bench/workloads/{name}.c"), "program", &[]);
    scratch.compile("gcc", "recording/deny.c", "deny", &[]);
    scratch
}

#[track_caller]
fn record_by_default(scratch: &Scratch, launcher: &[&str], arguments: &[&str]) -> Finished {
    let recorder = ["./.vesper", "record", "--method", "instrument", "--", "./program"];
    let command = [launcher, &recorder[..], arguments].concat();
    finish(scratch.command(scratch.path(command[0])).args(&command[1..])).success()
}

/// Checks the functions view and the run itself, with perf events and without.
fn with_each_launcher(name: &str, arguments: &[&str], check: impl Fn(&Report, &Finished)) {
    let scratch = workload(name);
    for launcher in LAUNCHERS {
        eprintln!("{name}, launched by {launcher:?}");
        let run = record_by_default(&scratch, launcher, arguments);
        check(&scratch.report("functions", &[]), &run);
    }
}

fn calls_by_path(scratch: &Scratch) -> BTreeMap<String, u64> {
    let tree = scratch.report("call-tree", &[]);
    let (mut path, mut found) = (Vec::new(), BTreeMap::new());
    for row in tree.rows() {
        path.truncate(row["depth"].as_u64().unwrap() as usize);
        path.push(row["function"].as_str().unwrap());
        *found.entry(path.join(" ")).or_default() += row["calls"].as_u64().unwrap();
    }
    found
}

fn is_marked(functions: &Report, function: &str, field: &str) -> bool {
    functions.row(function)["estimated"].as_array().unwrap().iter().any(|marked| marked == field)
}

/// Of the application time of `whole`. Unlike elapsed time, that does not grow on a busy machine.
fn share(functions: &Report, function: &str, extent: &str, whole: &str) -> f64 {
    let part = figure(functions, function, &format!("application_{extent}_ns")) as f64;
    100.0 * part / figure(functions, whole, "application_inclusive_ns") as f64
}

#[track_caller]
fn assert_share(functions: &Report, function: &str, extent: &str, whole: &str, bounds: std::ops::Range<f64>) {
    let share = share(functions, function, extent, whole);
    assert!(bounds.contains(&share), "{function} has {share:.1}%, {extent}\n{:#}", functions.0["rows"]);
}

#[test]
fn every_path_has_the_calls_that_counting_alone_finds() {
    for name in ["callers", "library", "recursion", "sleeper", "threads"] {
        let scratch = workload(&format!("shares/{name}"));
        record(&scratch, &["--timing", "counts"], &["./program", "30"]).success();
        let counted = calls_by_path(&scratch);
        assert!(counted.values().sum::<u64>() > 100_000, "{name}: {counted:?}");
        for launcher in LAUNCHERS {
            record_by_default(&scratch, launcher, &["30"]);
            assert_eq!(calls_by_path(&scratch), counted, "{name}, launched by {launcher:?}");
        }
    }
}

#[test]
fn a_long_call_is_timed_however_often_it_is_made() {
    with_each_launcher("shares/recursion", &["150"], |functions, _| {
        let row = functions.row("flat");
        assert_eq!(figure(functions, "flat", "calls"), 150);
        for field in ["elapsed_inclusive_ns", "elapsed_exclusive_ns", "elapsed_min_ns", "elapsed_max_ns"] {
            assert!(!is_marked(functions, "flat", field), "{field} in {row:#}");
        }
        // A call is at least 150,000 multiplications, each of which waits for the last.
        assert!(figure(functions, "flat", "elapsed_min_ns") > 50_000, "{row:#}");
    });
}

#[test]
fn a_hot_short_call_is_marked_and_has_no_minimum() {
    with_each_launcher("shares/callers", &["50"], |functions, _| {
        assert_eq!(functions.0["run"]["timing"], "adaptive");
        for function in ["light", "heavy", "leaf"] {
            let row = functions.row(function);
            for field in ["elapsed_inclusive_ns", "elapsed_exclusive_ns"] {
                assert!(is_marked(functions, function, field), "{field} in {row:#}");
            }
            assert!(!is_marked(functions, function, "calls"), "{row:#}");
            assert!(row["elapsed_min_ns"].is_null(), "{row:#}");
        }
    });
}

#[test]
fn a_rare_call_is_timed_even_beneath_a_hot_one() {
    with_each_launcher("shares/sleeper", &["100"], |functions, _| {
        assert!(is_marked(functions, "naps", "elapsed_exclusive_ns"), "{:#}", functions.row("naps"));
        for function in ["epoll_wait", "clock_gettime"] {
            let row = functions.row(function);
            assert!(!is_marked(functions, function, "elapsed_inclusive_ns"), "{row:#}");
            assert!(row["elapsed_min_ns"].is_u64(), "{row:#}");
        }
    });
}

#[test]
fn a_short_function_that_is_seldom_very_slow_gets_that_time() {
    // Its calls average 46 steps, of which 40 are in the slow ones, against the 24 of `steady`.
    with_each_launcher("shares/rare", &[], |functions, _| {
        assert_share(functions, "rarely_slow", "exclusive", "run", 48.0..83.0);
        assert_share(functions, "steady", "exclusive", "run", 17.0..52.0);
        assert_share(functions, "run", "exclusive", "run", 0.0..15.0);
    });
}

#[test]
fn a_hot_function_that_sometimes_sleeps_gets_that_time_and_sleeps_it_out() {
    // The program fails if a sleep ends early.
    with_each_launcher("shares/sleeper", &[], |functions, _| {
        let rows = &functions.0["rows"];
        for (function, caller) in [("epoll_wait", "naps"), ("sem_timedwait", "waits")] {
            let slept = figure(functions, caller, "calls") / CALLS_BETWEEN_SLEEPS * SLEEP_NS;
            assert!(slept >= 10 * SLEEP_NS, "{rows:#}");
            let time = |kind: &str| figure(functions, function, &format!("{kind}_exclusive_ns"));
            let waited = time("elapsed").saturating_sub(time("application"));
            assert!(waited > slept * 7 / 10, "{function} slept {slept} ns, not {waited}\n{rows:#}");
        }
        assert!(figure(functions, "epoll_wait", "elapsed_min_ns") > SLEEP_NS * 99 / 100, "{rows:#}");
    });
}

#[test]
fn equal_work_gets_equal_shares_with_calls_and_without() {
    let scratch = workload("split");
    for launcher in LAUNCHERS {
        // The halves run one after the other, and a shared core can change its speed in between.
        let mut shares = [(); 5].map(|()| {
            record_by_default(&scratch, launcher, &["4000000"]);
            share(&scratch.report("functions", &[]), "chatty", "inclusive", "main")
        });
        shares.sort_by(f64::total_cmp);
        assert!((40.0..60.0).contains(&shares[2]), "{launcher:?}: {shares:?}");
    }
}

#[test]
fn a_leafs_time_goes_to_its_callers_by_their_work_and_not_their_calls() {
    // They ask for 8 steps and for 80.
    with_each_launcher("shares/callers", &[], |functions, _| {
        assert_eq!(figure(functions, "light", "calls"), figure(functions, "heavy", "calls"));
        assert_share(functions, "heavy", "inclusive", "run", 75.0..99.0);
        assert_share(functions, "light", "inclusive", "run", 1.0..25.0);
    });
}

#[test]
fn threads_get_their_shares() {
    // Three steps in ten are those of `brief`.
    with_each_launcher("shares/threads", &["200"], |functions, _| {
        assert_eq!(figure(functions, "run", "calls"), 4);
        assert_share(functions, "brief", "inclusive", "run", 14.0..46.0);
        assert_share(functions, "longer", "inclusive", "run", 54.0..86.0);
    });
}

#[test]
fn a_function_that_waits_for_memory_gets_the_share_that_the_program_measured() {
    with_each_launcher("shares/misses", &[], |functions, run| {
        let elapsed = |function: &str| figure(functions, function, "elapsed_inclusive_ns") as f64;
        assert_eq!(run.stdout.lines().count(), 2, "{}", run.stdout);
        for (function, measured) in run.stdout.lines().filter_map(|line| line.split_once(' ')) {
            let error = 100.0 * elapsed(function) / elapsed("run") - measured.parse::<f64>().unwrap();
            // The program's own figure holds the probes, and its waits for a core.
            assert!(error.abs() < 25.0, "{function} is {error:+.1} points out\n{:#}", functions.0["rows"]);
        }
    });
}

#[test]
fn the_profile_says_that_it_did_without_perf_events() {
    let scratch = workload("shares/callers");
    record_by_default(&scratch, LAUNCHERS[1], &["50"]);
    let notices = notices(&scratch).to_lowercase();
    assert!(notices.contains("perf") && notices.contains("estimat"), "{notices}");
}

#[test]
fn work_from_before_any_call_was_untimed_stays_with_its_function() {
    let scratch = super::probed::built("gcc", "warm_up.c", &[]);
    record(&scratch, &[], &["./warm_up"]).success();
    let functions = scratch.report("functions", &[]);
    assert!(
        figure(&functions, "request", "application_exclusive_ns") > 160_000_000,
        "{:#}",
        functions.0["rows"]
    );
}
