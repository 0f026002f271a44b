use super::running::Running;
use super::*;
use crate::support::{Finished, finish};

/// `perf_event_open` fails with EPERM, as in a default container.
pub const DENY_PERF: [&str; 3] = ["./deny", "298", "1"];
const DENY_PTRACE: [&str; 3] = ["./deny", "101", "1"];

fn with_deny() -> Scratch {
    let scratch = built("stacks", &[]);
    build(&scratch, "deny", "deny", &[]);
    scratch
}

fn under(scratch: &Scratch, launcher: &[&str], arguments: &[&str]) -> Finished {
    finish(scratch.command(launcher[0]).args(&launcher[1..]).arg("./.vesper").args(arguments))
}

#[test]
fn cpu_and_wall_fall_back_and_name_the_denial() {
    let scratch = with_deny();
    for (number, errno, event) in [("1", "EPERM", "cpu"), ("38", "ENOSYS", "wall")] {
        let outcome =
            under(&scratch, &["./deny", "298", number], &["record", "--event", event, "./stacks", "deep"])
                .success();
        let tree = scratch.report("call-tree", &[]);
        Verdict::of(&tree, "leaf", &["main"]).assert_whole(event);
        for text in [outcome.stderr, tree.0["quality"].to_string()] {
            assert_says(&text, "fallback");
            assert_says(&text, &format!("perf_event_open was denied ({errno}): a seccomp filter"));
        }
    }
    assert_says(
        &under(&scratch, &DENY_PERF, &["doctor"]).success().stdout,
        "remedy: start the container with",
    );
}

#[test]
fn a_program_is_never_left_to_run_unprofiled() {
    let scratch = with_deny();
    let both = [DENY_PERF, DENY_PTRACE].concat();
    let cases = [
        (&DENY_PERF[..], "page-faults", "These events work here: cpu, wall, syscalls"),
        (&both, "cpu", "No other event works"),
    ];
    for (launcher, event, phrase) in cases {
        let outcome = under(&scratch, launcher, &["record", "--event", event, "echo", "ran"]);
        assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(125), ""));
        assert_says(&outcome.stderr, phrase);
    }
    assert!(!scratch.path("echo-1.vsp").exists());
}

#[test]
fn without_ptrace_deep_stacks_stay_cut() {
    let scratch = with_deny();
    assert_says(
        &under(&scratch, &DENY_PTRACE, &["record", "./stacks", "deep"]).success().stderr,
        "ptrace is denied",
    );
    Verdict::of(&scratch.report("call-tree", &[]), "leaf", &[]).assert_cut("no ptrace");
}

#[test]
fn no_call_is_injected_under_a_programs_own_seccomp_filter() {
    let scratch = with_deny();
    let killed_by_timer_create = ["./deny", "222", "0", "./stacks", "deep"];
    let summary = scratch.record(&[&["--sampler", "timer"][..], &killed_by_timer_create].concat()).stderr;
    assert_says(&summary, "its own seccomp filter");
}

#[test]
fn two_recordings_share_a_small_allowance_of_locked_memory() {
    let scratch = with_deny();
    let limited = ["sh", "-c", "ulimit -l 64; exec \"$@\"", "sh"];
    let first = ["./.vesper", "record", "sh", "-c", "echo ready; cat"];
    let mut first = Running::start(scratch.command("sh").args(&limited[1..]).args(first));
    first.output.expect("ready");
    under(&scratch, &limited, &["record", "-o", "second.vsp", "./stacks", "deep", "1"]).success();
    assert!(scratch.report("functions", &["second.vsp"]).share("leaf") > 80.0);
    assert_eq!(first.wait(), Some(0));
}
