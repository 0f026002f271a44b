use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use super::running::{Running, signal, status, until};
use super::*;
use crate::support::finish;

#[test]
fn no_wait_returns_early_and_no_write_is_cut_short() {
    let scratch = built("waits", &[]);
    let cases: [&[&str]; 6] = [
        &[],
        &["--sampler", "timer"],
        &["--event", "wall"],
        &["--event", "wall", "--sampler", "timer"],
        &["--event", "page-faults", "--period", "1"],
        &["--event", "syscalls"],
    ];
    for options in cases {
        let outcome = scratch.record(&[options, &["./waits", "200"]].concat());
        assert_eq!(outcome.stdout, "0 early, 0 short, 30 signals, reader 0\n", "{options:?}");
        // A whole stack this deep shows that the thread really was stopped.
        let verdict = Verdict::of(&scratch.report("call-tree", &[]), "work", &["main"]);
        assert!(verdict.whole > 20, "{options:?}: {verdict:?}");
    }
}

#[test]
fn a_child_can_be_waited_for_as_soon_as_its_pidfd_is_readable() {
    let scratch = built("watchful", &[]);
    for options in [["--sampler", "timer"], ["--event", "syscalls"]] {
        let outcome = scratch.record(&[&options[..], &["./watchful"]].concat());
        // Of 40. A thread that is killed at another stop may pass its last one unseen.
        assert!(outcome.stdout.trim().parse::<u32>().unwrap() <= 2, "{options:?}: {}", outcome.stdout);
        let processes = scratch.report("processes", &[]);
        let rows = processes.rows();
        assert_eq!(rows.iter().filter(|row| row["exit_code"] == 3).count(), 30, "{rows:?}");
    }
}

#[test]
fn attaching_again_and_again_disturbs_no_wait() {
    let scratch = built("waits", &[]);
    let mut program = Running::start(scratch.command("./waits").arg("0"));
    let pid = program.pid().to_string();
    let mut attached = 0;
    for options in [["--sampler", "timer"], ["--event", "syscalls"]].iter().cycle() {
        if status(program.pid(), "State").starts_with('Z') {
            break;
        }
        let outcome =
            scratch.vesper(&[&["record", "--pid", &pid, "--duration", "30ms"], &options[..]].concat());
        attached += u32::from(outcome.code == Some(0));
    }
    assert!(attached > 0);
    assert_eq!(program.output.rest(), "0 early, 0 short, 30 signals, reader 0\n");
}

#[test]
fn the_target_runs_on_when_vesper_is_killed() {
    let scratch = built("signals", &[]);
    for options in [&[][..], &["--sampler", "timer"], &["--event", "syscalls"]] {
        let mut vesper = Running::start(
            &mut scratch.vesper_command(&[&["record"], options, &["./signals", "200"]].concat()),
        );
        let target: u32 = vesper.output.expect("ready").parse().unwrap();
        until("samples are in the file", || {
            let report = scratch.vesper(&["report", "--view", "functions"]);
            report.stdout.contains("spin_at") && status(target, "TracerPid") != "0"
        });
        signal(vesper.pid(), Signal::KILL);
        vesper.wait();
        std::thread::sleep(std::time::Duration::from_millis(100));
        signal(target, Signal::TERM);
        assert_eq!(vesper.output.rest(), "signal 15\n", "{options:?}");
        let report = scratch.vesper(&["report", "--view", "functions"]).success();
        assert_says(&report.stderr, "cut short");
    }
}

#[test]
fn the_target_inherits_exactly_what_it_would_have() {
    let scratch = Scratch::new();
    let show = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; ulimit -n; umask; \
                env | grep -Ev '^(_|VESPER_(SESSION|MONITOR|RUNTIME))=' | sort";
    for setup in ["ulimit -Sn 500", "trap '' PIPE INT HUP"] {
        let run = |prefix| {
            finish(scratch.command("sh").args(["-c", &format!("{setup}; exec {prefix} sh -c \"$0\""), show]))
                .success()
                .stdout
        };
        assert_eq!(run("./.vesper record"), run(""));
    }
}

#[test]
fn a_set_uid_program_keeps_its_privileges() {
    let scratch = Scratch::new();
    scratch.tool("cp", &["/usr/bin/id", "privileged"]);
    std::fs::set_permissions(scratch.path("privileged"), std::fs::Permissions::from_mode(0o4755)).unwrap();
    if finish(scratch.command("./privileged").arg("-u")).stdout != "0\n" {
        return eprintln!(
            "skipped: a set-uid program can be made only by root, on a file system that allows it"
        );
    }
    for options in [&[][..], &["--sampler", "timer"], &["--event", "syscalls"]] {
        let outcome =
            scratch.record(&[options, &["sh", "-c", "./privileged -u; exec ./privileged -u"]].concat());
        assert_eq!(outcome.stdout, "0\n0\n", "{options:?}");
        assert_says(&outcome.stderr, "privileged and its children were not sampled");
    }
}
