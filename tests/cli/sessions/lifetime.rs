use std::fs;

use rustix::process::Signal;

use super::*;
use crate::support::finish;
use crate::support::running::{signal, status, until};

fn monitor(bench: &Bench) -> u32 {
    bench.status()["monitor"].as_u64().unwrap() as u32
}

fn await_end(pid: u32) {
    let is_gone = |stat: String| stat.rsplit_once(") ").is_none_or(|(_, rest)| rest.starts_with('Z'));
    let has_no_thread =
        || fs::read_dir(format!("/proc/{pid}/task")).map_or(true, |threads| threads.count() <= 1);
    until("the monitor ends", || {
        fs::read_to_string(format!("/proc/{pid}/stat")).map_or(true, is_gone) && has_no_thread()
    });
}

#[test]
fn a_session_starts_once_and_stops_without_its_targets() {
    for method in METHODS {
        let bench = Bench::new(method);
        bench.assert_refused(&["status"], "is running. Start one with `vesper session start --session test-");
        bench.start(&[]);
        bench.assert_refused(&["start"], "is already running");
        let mut worker = bench.worker();
        worker.work("first");
        let file = format!("{}-1.vsp", bench.scratch.session());
        assert_says(&bench.session(&["stop"]).stderr, &file);
        assert_eq!(bench.scratch.vesper(&["report", &file]).success().stderr, "");
        worker.work("second");
        assert_eq!((bench.jobs(&[]), worker.running.wait()), (vec!["first"], Some(0)));
        bench.assert_refused(&["stop"], "no session named");
        assert_says(&bench.start(&[]).stderr, "-2.vsp");
    }
}

#[test]
fn the_monitor_holds_nothing_of_the_commands() {
    let bench = Bench::plain("sample");
    let script = "mkdir below && cd below && said=$(../.vesper session start -o $HOME/out.vsp 2>&1 7>&1) && cd .. && rmdir below";
    finish(bench.scratch.command("sh").args(["-c", script])).success();
    let pid = monitor(&bench);
    let link = |name: &str| fs::read_link(format!("/proc/{pid}/{name}")).unwrap();
    assert_eq!(
        ["fd/0", "fd/1", "fd/2", "cwd"].map(link),
        ["/dev/null", "/dev/null", "/dev/null", "/"].map(std::path::PathBuf::from)
    );
    assert_ne!(status(pid, "NSsid"), status(std::process::id(), "NSsid"));
    assert_says(&bench.session(&["stop"]).stderr, "out.vsp");
}

#[test]
fn a_failed_start_gives_the_monitors_error_and_leaves_nothing() {
    let bench = Bench::plain("sample");
    let cases: [(&[&str], &str); 7] = [
        (&["-o", "missing/out.vsp"], "cannot write missing/out.vsp"),
        (&["-o", "worker"], "is not a Vesper profile"),
        (&["-o", "/dev/stdout"], "is not a regular file"),
        (&["--user", "no such user"], "there is no user named"),
        (&["--session", "a b"], "cannot name a session"),
        (&["--auto-mark", "1ms"], "10ms or more"),
        (&["--include", "first"], "Add --method instrument"),
    ];
    for (options, phrase) in cases {
        bench.assert_refused(&[&["start"], options].concat(), phrase);
    }
    bench.assert_refused(&["status"], "no session named");
    assert!(
        fs::read_dir(bench.scratch.path("")).unwrap().all(|entry| entry
            .unwrap()
            .path()
            .extension()
            .is_none())
    );
}

#[test]
fn sigterm_saves_the_profile() {
    for method in METHODS {
        let bench = Bench::new(method);
        bench.start(&[]);
        let (mut worker, pid) = (bench.worker(), monitor(&bench));
        worker.work("first");
        signal(pid, Signal::TERM);
        await_end(pid);
        assert_eq!(bench.scratch.vesper(&["report"]).success().stderr, "");
        assert_eq!(bench.jobs(&[]), ["first"]);
    }
}

#[test]
fn a_killed_monitor_leaves_a_readable_file_a_free_name_and_unharmed_targets() {
    for method in METHODS {
        let bench = Bench::new(method);
        bench.start(&[]);
        let (mut worker, pid) = (bench.worker(), monitor(&bench));
        worker.work("first");
        until("the work is in the file", || bench.jobs(&[]) == ["first"]);
        signal(pid, Signal::KILL);
        await_end(pid);
        worker.work("second");
        bench.assert_refused(&["on"], "no session named");
        assert_eq!(bench.jobs(&[]), ["first"]);
        assert_says(
            &bench.scratch.vesper(&["report", "--view", "functions"]).stderr,
            "the file is cut short",
        );

        bench.start(&[]);
        if method == "sample" {
            bench.session(&["attach", &worker.pid]);
        }
        worker.work("third");
        bench.session(&["stop"]);
        assert_eq!((bench.jobs(&[]), worker.running.wait()), (vec!["third"], Some(0)));
    }
}

#[test]
fn stop_can_wait_for_the_targets_with_a_limit_or_without() {
    for method in METHODS {
        let bench = Bench::new(method);
        bench.start(&[]);
        let mut worker = bench.worker();
        let mut stop = Running::start(&mut bench.scratch.vesper_command(&["session", "stop", "--wait"]));
        stop.errors.expect("waiting for worker");
        worker.work("first");
        assert_eq!((worker.running.wait(), stop.wait()), (Some(0), Some(0)));
        assert_eq!(bench.jobs(&[]), ["first"]);

        bench.start(&[]);
        let _worker = bench.worker();
        assert_says(&bench.session(&["stop", "--wait", "50ms"]).stderr, "the time is up");
        bench.assert_refused(&["status"], "no session named");
    }
}

#[test]
fn an_empty_profile_says_why_and_what_to_type() {
    for method in METHODS {
        let bench = Bench::new(method);
        let assert_explained = |reason: &str, command: &str| {
            assert_says(&bench.session(&["stop"]).stderr, reason);
            assert_says(
                &bench.notices(),
                &format!("vesper session {command} --session {}", bench.scratch.session()),
            );
        };
        bench.start(&[]);
        let nobody = if method == "sample" {
            "nothing was attached or launched"
        } else {
            "no instrumented program joined"
        };
        assert_explained(nobody, "launch");

        bench.start(&["--paused"]);
        bench.worker().work("first");
        assert_explained("never switched on", "on");

        for (command, reason, remedy) in
            [("suspend", "was suspended", "resume"), ("off", "was switched off", "on")]
        {
            bench.start(&[]);
            bench.session(&[command]);
            bench.worker().work("first");
            assert_explained(reason, remedy);
        }
    }
}
