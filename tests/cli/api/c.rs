use super::*;
use crate::support::{finish, have};

const FUNCTIONS: [&str; 12] = [
    "before",
    "in_session",
    "suspended",
    "still_suspended",
    "in_resumed",
    "bracketed",
    "in_after_bracket",
    "between",
    "in_worker",
    "beside_worker",
    "in_process",
    "after",
];

#[track_caller]
fn assert_region(scratch: &Scratch, case: &str) {
    assert_recorded(&scratch.report("functions", &[]), &FUNCTIONS, case);
    assert_eq!(marks(scratch), [(1, "resumed".to_owned()), (2, String::new())], "{case}");
    let between = scratch.report("functions", &["--from", "mark:1", "--to", "mark:2"]);
    let worker = scratch.report("functions", &["--process", "the shop", "--thread", "the worker"]);
    for (report, only) in [(between, "in_resumed"), (worker, "in_worker")] {
        let found: Vec<_> = FUNCTIONS.into_iter().filter(|name| report.find(name).is_some()).collect();
        assert_eq!(found, [only], "{case}");
    }
}

#[test]
fn switches_marks_and_names_work_in_record_under_every_method() {
    let scratch = with_sdk();
    build(&scratch, "cc -std=c89", "region");
    let cases: [&[&str]; 4] =
        [&[], &["--event", "wall"], &["--event", "syscalls"], &["--method", "instrument"]];
    for options in cases {
        scratch.record(&[options, &["--paused", "--", "./region"]].concat());
        assert_region(&scratch, &options.join(" "));
    }
}

#[test]
fn switches_marks_and_names_work_in_a_session_under_every_method() {
    let scratch = with_sdk();
    build(&scratch, "cc", "region");
    for method in METHODS {
        in_paused_session(&scratch, method, &["./region"]);
        assert_region(&scratch, method);
    }
}

#[test]
fn a_program_instrumented_on_disk_shares_one_runtime_with_the_library_that_it_is_linked_to() {
    let scratch = with_sdk();
    build(&scratch, "cc", "region");
    finish(scratch.command("cp").args(["region", "own"])).success();
    scratch.vesper(&["instrument", "own"]).success();
    scratch.vesper(&["session", "start", "--paused", "--method", "instrument"]).success();
    finish(&mut scratch.command("./own")).success();
    scratch.vesper(&["session", "stop"]).success();
    assert_region(&scratch, "on disk");
}

#[test]
fn with_no_session_every_call_says_so_in_every_dialect() {
    let scratch = with_sdk();
    for compiler in ["cc -std=c89", "clang -std=c17", "g++ -x c++ -std=c++98", "clang -x c++ -std=c++20"] {
        if have(&compiler.split(' ').take(1).collect::<Vec<_>>()) {
            build(&scratch, &format!("{compiler} -U_GNU_SOURCE"), "statuses");
            let output = finish(&mut scratch.command("./statuses")).success();
            assert_eq!(output.stdout + &output.stderr, "");
        }
    }
}

#[test]
fn each_fault_has_its_status() {
    let scratch = with_sdk();
    build(&scratch, "cc", "statuses");
    for method in METHODS {
        scratch.record(&["--method", method, "--", "./statuses", "recorded"]);
        assert_eq!(marks(&scratch), [(1, "early".to_owned()), (2, "x".repeat(1023)), (3, "x".repeat(1023))]);
        assert!(is_known(&scratch, "--process", &"x".repeat(127)));
        assert!(!is_known(&scratch, "--process", "b"));
    }
}

#[test]
fn a_flood_of_marks_is_refused_in_the_end() {
    let scratch = with_sdk();
    build(&scratch, "cc", "statuses");
    let output = scratch.record(&["--paused", "--", "./statuses", "flood"]);
    assert!(output.stderr.contains("refused"), "{}", output.stderr);
}
