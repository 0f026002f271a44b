//! The program behaves as before, and its counts stay exact, however it leaves its frames.

use super::probed::*;
use crate::support::{Scratch, finish};

#[test]
fn longjmp_leaves_no_frame_behind() {
    let scratch = built("gcc", "jumps.c", &["-D_FORTIFY_SOURCE=2"]);
    record_unchanged(&scratch, &[], &["./jumps"]);
    assert_paths(&scratch, &[("main run after", 100_100)]);
    assert_paths(
        &scratch,
        &[("main run first second third", 100_000), ("main run raise handler first second third", 100)],
    );
}

#[test]
fn signals_that_interrupt_probes_lose_no_count_and_need_little_stack() {
    let scratch = built("gcc", "signals.c", &["-Wl,-z,now"]);
    let runs: [(&[&str], &[&str]); 4] = [
        (&[], &["./signals"]),
        (&[], &["./signals", "alternate"]),
        (&["--timing", "counts"], &["./signals"]),
        (&["--counter", "page-faults"], &["./signals", "alternate"]),
    ];
    for (options, command) in runs {
        let run = record(&scratch, options, command).success();
        assert_calls(&scratch, &Vec::from_iter(printed(&run)));
        assert_paths(&scratch, &[("thread busy", printed(&run)["busy"])]);
    }
}

#[test]
fn exceptions_and_backtraces_are_as_before() {
    let scratch = built("g++", "exceptions.cc", &["-rdynamic"]);
    let run = record_unchanged(&scratch, &[], &["./exceptions"]);
    assert!(run.stdout.contains("rethrower+"), "{}", run.stdout);
    assert_calls(&scratch, &[("thrower", 1000), ("__cxa_throw", 1000), ("__cxa_rethrow", 1000)]);
    assert_paths(&scratch, &[("main caught", 1000)]);
    assert_paths(&scratch, &[("main rethrower guarded released", 1000)]);
}

#[test]
fn a_rust_panic_prints_the_same_backtrace_and_bcmp_has_a_row() {
    let scratch = Scratch::new();
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        scratch.tool("rustc", &[&Scratch::source("instrumenting/panics.rs"), "-g", level]);
        let command = ["env", "RUST_BACKTRACE=1", "./panics"];
        let (plain, probed) =
            (finish(scratch.command("env").args(&command[1..])), record(&scratch, &[], &command));
        assert_eq!((probed.code, &probed.stdout), (Some(101), &plain.stdout));
        // The heading has the thread's id.
        let frames = |text: &str| {
            Vec::from_iter(text.lines().filter(|line| line.starts_with("   ")).map(String::from))
        };
        assert!(
            plain.stderr.contains("panics.rs:17")
                && frames(&probed.stderr).starts_with(&frames(&plain.stderr)),
            "{}",
            probed.stderr
        );
        assert_calls(&scratch, &[("panics::fails", 2), ("panics::matches", 1)]);
        let compares =
            paths_to(&scratch, "memcmp").into_iter().filter(|(path, _)| path.contains("panics::matches"));
        assert_eq!(compares.map(|(_, calls)| calls).sum::<u64>(), 5000);
    }
}

#[test]
fn each_fiber_keeps_its_own_path_and_time_also_on_another_thread() {
    let scratch = built("gcc", "fibers.c", &[]);
    record_unchanged(&scratch, &[], &["./fibers"]);
    assert_paths(&scratch, &[("red red_step in_red", 150)]);
    assert_paths(&scratch, &[("blue blue_step in_blue", 150)]);
    assert_paths(&scratch, &[("main schedule in_scheduler", 202), ("schedule in_scheduler", 100)]);
    let functions = scratch.report("functions", &[]);
    assert!(figure(&functions, "in_scheduler", "elapsed_inclusive_ns") >= 302 * 100_000);
}

#[test]
fn fibers_that_start_one_another_do_not_nest_without_end() {
    let scratch = built("gcc", "ring.c", &[]);
    for (way, deepest) in [("ucontext", 4), ("own", 80)] {
        record_unchanged(&scratch, &[], &["./ring", way]);
        assert_calls(&scratch, &[("body", 500), ("pass", 2500)]);
        assert!(
            scratch.report("call-tree", &[]).rows().iter().all(|row| row["depth"].as_u64() <= Some(deepest))
        );
    }
}

#[test]
fn a_handler_on_a_stack_inside_a_frame_stays_under_what_it_interrupts() {
    let scratch = built("gcc", "jumps.c", &[]);
    record_unchanged(&scratch, &[], &["./jumps", "alternate"]);
    assert_paths(&scratch, &[("main run raise handler", 100)]);
}

#[test]
fn mlockall_locks_the_program_and_not_the_call_tree() {
    let scratch = built("gcc", "locks.c", &[]);
    record_unchanged(&scratch, &[], &["./locks"]);
    assert_calls(&scratch, &[("main", 1)]);
}

#[test]
fn threads_end_in_every_way_and_more_of_them_run_than_have_places() {
    let scratch = built("gcc", "threads.c", &[]);
    record_unchanged(&scratch, &[], &["./threads", "20000"]);
    assert_calls(&scratch, &[("brief", 20_000), ("cleanup", 2), ("middle", 2)]);
    let leaver = scratch.report("functions", &["--thread", "leaver"]);
    assert!(leaver.find("leaves").is_some() && leaver.find("waits").is_none());
    // Its calls end with it, and not with the process.
    let run = scratch.report("functions", &[]);
    assert!(
        figure(&leaver, "named", "elapsed_inclusive_ns") + 300_000_000
            < figure(&run, "main", "elapsed_inclusive_ns")
    );
}

#[test]
fn every_child_is_counted_once_under_the_calls_that_made_it() {
    let scratch = built("gcc", "forks.c", &[]);
    scratch.compile("gcc", "recording/deny.c", "deny", &[]);
    let denied = ["298", "1", "./.vesper", "record", "--method", "instrument", "--", "./forks"];
    for perf_events in [true, false] {
        match perf_events {
            true => record_unchanged(&scratch, &[], &["./forks"]),
            false => finish(scratch.command("./deny").args(denied)).success(),
        };
        assert_calls(&scratch, &[("main", 4), ("by_fork", 50), ("in_parent", 54), ("in_new_program", 3)]);
        assert_calls(&scratch, &[("in_raw_child", 1), ("in_vfork_child", 1)]);
        assert_paths(&scratch, &[("main by_fork in_child", 500)]);
        assert_paths(&scratch, &[("main as_daemon in_daemon", 1)]);
        assert_eq!(scratch.report("processes", &[]).rows().len(), 57);
        assert_eq!(notices(&scratch).contains("may have gone unnoticed"), !perf_events);
    }
}

#[test]
fn the_slow_path_keeps_every_register() {
    let scratch = built("gcc", "registers.c", &[]);
    for options in [&[][..], &["--counter", "page-faults"]] {
        record(&scratch, options, &["./registers"]).success();
        assert_calls(&scratch, &[("dawdle", 300)]);
    }
}

#[test]
fn a_process_that_ran_without_probes_is_named_with_the_reason() {
    let scratch = built("gcc", "tree.c", &[]);
    scratch.compile("gcc", "instrumenting/tree.c", "alone", &["-static"]);
    let run = record_unchanged(&scratch, &[], &["sh", "-c", "./alone wide; env -i ./tree wide; exit 0"]);
    let notices = notices(&scratch);
    assert!(
        notices.contains("alone ran without probes, because it is") && notices.contains("static"),
        "{notices}"
    );
    assert!(notices.contains("tree ran without probes, because it was started without"), "{notices}");
    assert!(run.stderr.contains("ran without probes"), "{}", run.stderr);
}

#[test]
fn a_tight_limit_on_address_space_still_lets_the_program_run() {
    let scratch = built("gcc", "counts.c", &[]);
    record_unchanged(&scratch, &[], &["sh", "-c", "ulimit -v 40000; ./counts"]);
    assert_calls(&scratch, &[("fib", 1973)]);
}

#[test]
fn the_program_outlives_the_monitor() {
    let scratch = built("gcc", "forks.c", &[]);
    // The shell is the child that Vesper launched, so its parent is this test's Vesper.
    let run = record(&scratch, &[], &["sh", "-c", "./forks & sleep 0.05; kill -9 $PPID; wait; ./forks"]);
    assert_eq!((run.code, &*run.stdout, &*run.stderr), (None, "done\ndone\n", ""));
}

#[test]
fn options_of_the_other_method_are_refused() {
    let scratch = Scratch::new();
    let cases: [(&[&str], &str); 5] = [
        (&["--include-small"], "Add --method instrument"),
        (&["--method", "instrument", "--event", "wall"], "about sampling"),
        (&["--method", "instrument", "--counter", "faults"], "Use page-faults"),
        (
            &["--method", "instrument", "--counter", "page-faults", "--timing", "counts"],
            "needs --timing exact",
        ),
        (&["--method", "instrument", "--tree-limit", "0"], "1..=16384"),
    ];
    for (options, words) in cases {
        let run = scratch.vesper(&[&["record"], options, &["--", "echo", "ran"]].concat());
        assert!(run.code == Some(125) && run.stdout.is_empty() && run.stderr.contains(words), "{run:?}");
    }
}

#[test]
fn a_sanitizer_and_the_sampling_of_an_instrumented_file_each_draw_a_warning() {
    let scratch = built("gcc", "times.c", &[]);
    scratch.compile("gcc", "instrumenting/tree.c", "tree", &["-fsanitize=address"]);
    record_unchanged(&scratch, &[], &["./tree", "wide"]);
    assert!(notices(&scratch).contains("tree is built with a sanitizer"));

    scratch.vesper(&["instrument", "times"]).success();
    scratch.record(&["--duration", "300ms", "--", "./times"]);
    assert!(notices(&scratch).contains("times is instrumented"));
    assert!(scratch.report("functions", &[]).share("main") > 90.0);
}
