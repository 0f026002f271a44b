//! Elapsed and application time, against the program's own clocks.

use super::probed::*;
use crate::support::finish;

#[test]
fn application_time_leaves_out_sleep_preemption_and_the_kernel_with_perf_events_denied() {
    check_application_time("exact");
}

#[test]
fn so_it_does_under_adaptive_timing() {
    check_application_time("adaptive");
}

fn check_application_time(timing: &str) {
    let scratch = built("gcc", "times.c", &[]);
    scratch.compile("gcc", "recording/deny.c", "deny", &[]);
    let command =
        ["298", "1", "./.vesper", "record", "--method", "instrument", "--timing", timing, "--", "./times"];
    let run = finish(scratch.command("./deny").args(command)).success();
    let (clocks, functions) = (printed(&run), scratch.report("functions", &[]));
    let clock = |function, kind| clocks[&*format!("{function}.{kind}")] as f64;
    let time = |function, kind| figure(&functions, function, &format!("{kind}_inclusive_ns")) as f64;
    let check = |what: &str, ratio: f64, bounds: std::ops::Range<f64>| {
        assert!(bounds.contains(&ratio), "{what} is {ratio:.3}\n{}{:#}", run.stdout, functions.0["rows"]);
    };

    for function in ["computes", "naps", "reads", "mixes", "faults", "takes_turns", "is_preempted"] {
        check(function, time(function, "elapsed") / clock(function, "wall"), 0.7..1.01);
    }
    let in_user_mode = |function| time(function, "application") / clock(function, "cpu");
    check("computing", in_user_mode("computes"), 0.85..1.05);
    check("computing in turns", in_user_mode("is_preempted"), 0.85..1.05);
    check(
        "the share of the core",
        time("is_preempted", "application") / time("is_preempted", "elapsed"),
        0.0..0.7,
    );
    check("sleeping", time("naps", "application") / time("naps", "elapsed"), 0.0..0.02);
    check("reading", in_user_mode("reads"), 0.0..0.45);
    check("faulting", in_user_mode("faults"), 0.0..0.65);
    // Intervals of a few microseconds, in each mode by turns.
    let rest_of_mix = clock("mixes", "cpu") - time("between_reads", "application");
    check("short reads", time("pread", "application") / rest_of_mix, 0.0..0.55);
    for function in ["between_reads", "between_turns"].into_iter().filter(|_| timing == "exact") {
        let at_best = figure(&functions, function, "calls") * figure(&functions, function, "elapsed_min_ns");
        check(function, time(function, "application") / at_best as f64, 0.55..f64::MAX);
    }
    check("short waits", time("takes_turns", "application") / clock("takes_turns", "cpu"), 0.3..1.02);

    assert!(functions.row("computes")["estimated"].to_string().contains("application_inclusive_ns"));
    let nap = |kind| figure(&functions, "usleep", &format!("elapsed_{kind}_ns")) as f64;
    check("the shortest nap", nap("min") / 40e6, 0.999..2.9);
    check("the longest nap", nap("max") / 120e6, 0.999..(time("naps", "elapsed") - 119e6) / 120e6);
    check("the mean nap", 3.0 * nap("mean") / time("usleep", "elapsed"), 0.999..1.001);
}

#[test]
fn a_counter_gets_a_column() {
    let scratch = built("gcc", "times.c", &[]);
    record(&scratch, &["--counter", "page-faults", "--counter", "context-switches"], &["./times"]).success();
    let functions = scratch.report("functions", &[]);
    assert!((100_000..100_050).contains(&figure(&functions, "touch", "exclusive_page_faults")));
    assert!(figure(&functions, "computes", "inclusive_page_faults") < 5);
    assert!(figure(&functions, "naps", "inclusive_context_switches") >= 3);
    assert!(figure(&functions, "takes_turns", "inclusive_context_switches") >= 4900);
}

#[test]
fn a_hardware_counter_counts_or_is_explained_as_in_sampling() {
    let scratch = built("gcc", "counts.c", &[]);
    let sampled = scratch.vesper(&["record", "--event", "instructions", "--", "./counts"]);
    let counted = record(&scratch, &["--counter", "instructions"], &["./counts"]);
    if sampled.code == Some(125) {
        let why = sampled.stderr.split_once("instructions: ").unwrap().1.split(';').next().unwrap();
        assert!(counted.code == Some(125) && counted.stderr.contains(why), "{}", counted.stderr);
    } else {
        let is_counted =
            figure(&scratch.report("functions", &[]), "main", "inclusive_instructions") > 1_000_000;
        assert!(is_counted || notices(&scratch).contains("read a counter"), "{}", counted.stderr);
    }
}

#[test]
fn the_probes_cost_is_subtracted() {
    let scratch = built("gcc", "counts.c", &[]);
    record(&scratch, &["--timing", "exact"], &["./counts"]);
    let functions = scratch.report("functions", &[]);
    let both = |field| figure(&functions, "even", field) + figure(&functions, "odd", field);
    let (probes, work) = (both("probe_exclusive_ns"), both("application_exclusive_ns"));
    assert!(probes > 1_000_000 && work < 2 * probes, "{probes} ns of probes, {work} ns of work");
}

#[test]
fn a_function_that_ends_the_program_with_a_jump_to_a_library_keeps_that_time() {
    let scratch = built("gcc", "outermost.c", &[]);
    record_unchanged(&scratch, &[], &["./outermost"]);
    let functions = scratch.report("functions", &[]);
    assert!(figure(&functions, "usleep", "elapsed_inclusive_ns") >= 50_000_000);
    assert!(
        figure(&functions, "sched_yield", "calls") == 1
            && figure(&functions, "nanosleep", "elapsed_min_ns") >= 50_000_000
    );
    assert_paths(&scratch, &[("main", 1)]);
}

#[test]
fn waiting_is_not_taken_for_work_after_vfork_or_at_a_sudden_end() {
    let scratch = built("gcc", "idle.c", &[]);
    record(&scratch, &[], &["./idle"]).success();
    let functions = scratch.report("functions", &[]);
    for function in ["spawns", "idles"] {
        let time = |kind| figure(&functions, function, &format!("{kind}_inclusive_ns"));
        assert!(
            time("elapsed") > 150_000_000 && time("application") < 40_000_000,
            "{:#}",
            functions.row(function)
        );
    }
}

#[test]
fn a_program_that_may_not_read_its_clocks_is_told_of() {
    let scratch = built("gcc", "tree.c", &[]);
    scratch.compile("gcc", "recording/deny.c", "deny", &[]);
    record_unchanged(&scratch, &["--program", "tree"], &["./deny", "228", "1", "./tree", "wide"]);
    assert!(notices(&scratch).contains("tree was not allowed to read its CPU clocks"));
}
