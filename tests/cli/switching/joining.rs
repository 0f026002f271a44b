//! A program that was instrumented on disk, and that something else starts.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::session;
use crate::instrumenting::probed::{assert_calls, assert_paths, figure, notices};
use crate::support::Scratch;
use crate::support::running::{Running, status};

const SHMGET: &str = "29";
const REBOOT: &str = "169";
const ENOSYS: &str = "38";
const START: &str = "start --method instrument";
/// Longer than a gate stays open for nothing.
const A_WHILE: Duration = Duration::from_millis(200);

fn with_service() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc", "switching/service.c", "service", &[]);
    scratch.vesper(&["instrument", "service"]).success();
    scratch
}

fn started(scratch: &Scratch) -> Running {
    let mut service = Running::start(&mut scratch.command("./service"));
    service.output.expect("ready");
    service
}

/// Returns the id of the process that served it.
fn request(service: &mut Running, line: &str) -> String {
    service.send(line);
    service.output.expect("done")
}

#[test]
fn one_that_was_started_first_joins_each_later_session() {
    let scratch = with_service();
    let mut service = started(&scratch);
    let descriptors = |pid| std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count();
    let at_first = descriptors(service.pid());
    for (timing, orders) in [("exact", 3), ("counts", 50), ("exact", 700)] {
        request(&mut service, "1000");
        session(&scratch, &format!("{START} --timing {timing}"));
        assert!(session(&scratch, "status").contains(&service.pid().to_string()));
        request(&mut service, &orders.to_string());
        session(&scratch, "stop");
        assert_paths(&scratch, &[("main serve order", orders)]);
        assert_calls(&scratch, &[("start_up", 0), ("serve", 0)]);
    }
    assert_eq!(status(service.pid(), "Threads"), "1");
    assert_eq!(descriptors(service.pid()), at_first);
    assert_eq!(service.wait(), Some(0));
}

#[test]
fn a_worker_that_was_forked_first_can_be_switched_on_alone() {
    let scratch = with_service();
    let (mut service, mut other) = (started(&scratch), started(&scratch));
    let worker = request(&mut service, "fork");
    session(&scratch, &format!("{START} --paused"));
    assert!(session(&scratch, "status").contains(&worker));
    sleep(A_WHILE);
    session(&scratch, &format!("on --pid {worker}"));
    request(&mut service, "7");
    request(&mut other, "100");
    session(&scratch, "stop");
    assert_paths(&scratch, &[("main serve order", 7)]);
}

#[test]
fn a_call_that_waits_gains_only_the_time_that_was_switched_on() {
    let scratch = with_service();
    session(&scratch, &format!("{START} --paused"));
    let mut service = started(&scratch);
    sleep(A_WHILE);
    let mut most = Duration::ZERO;
    for _ in 0..2 {
        let before = Instant::now();
        session(&scratch, "on");
        sleep(A_WHILE);
        request(&mut service, "1");
        sleep(A_WHILE);
        session(&scratch, "off");
        most += before.elapsed();
        sleep(2 * A_WHILE);
    }
    session(&scratch, "stop");
    let functions = scratch.report("functions", &[]);
    let [elapsed, application] = ["elapsed_inclusive_ns", "application_inclusive_ns"]
        .map(|field| Duration::from_nanos(figure(&functions, "read", field)));
    assert!(elapsed > A_WHILE * 39 / 10 && elapsed < most, "{elapsed:?} of {most:?}");
    assert!(application < elapsed / 10, "{application:?}");
    assert_paths(&scratch, &[("main serve await_request read", 2)]);
    assert!(!notices(&scratch).contains("no probe"), "{}", notices(&scratch));
}

#[test]
fn time_that_no_probe_has_seen_is_owned_up_to() {
    let scratch = with_service();
    let _first = started(&scratch);
    session(&scratch, START);
    let _second = started(&scratch);
    session(&scratch, "off");
    sleep(A_WHILE);
    session(&scratch, "on");
    sleep(A_WHILE);
    session(&scratch, "stop");
    let notices = notices(&scratch);
    assert!(
        notices.contains("threads of service ran no probe") && notices.contains("never joined"),
        "{notices}"
    );
}

#[test]
fn a_crowd_joins_at_once_and_loses_no_call() {
    let scratch = with_service();
    session(&scratch, START);
    let script = "for n in $(seq 40); do echo $n | ./service & done; wait";
    assert!(scratch.command("sh").args(["-c", script]).output().unwrap().status.success());
    session(&scratch, "stop");
    assert_calls(&scratch, &[("main", 40), ("order", (1..=40).sum())]);
}

#[test]
fn joining_after_mlockall_locks_nothing_of_the_sessions() {
    let scratch = with_service();
    let mut service = started(&scratch);
    request(&mut service, "lock");
    session(&scratch, START);
    request(&mut service, "5");
    let locked: u64 = status(service.pid(), "VmLck").trim_end_matches(" kB").parse().unwrap();
    session(&scratch, "stop");
    assert!(locked < 1024, "{locked} kB");
    assert_calls(&scratch, &[("order", 5)]);
}

#[test]
fn with_no_system_v_memory_a_new_process_still_joins_and_obeys() {
    let scratch = with_service();
    scratch.compile("gcc", "recording/deny.c", "deny", &[]);
    session(&scratch, &format!("{START} --paused"));
    let mut service = Running::start(scratch.command("./deny").args([SHMGET, ENOSYS, "./service"]));
    request(&mut service, "100");
    assert!(!std::fs::read_to_string(format!("/proc/{}/maps", service.pid())).unwrap().contains("SYSV"));
    sleep(A_WHILE);
    session(&scratch, "on");
    request(&mut service, "5");
    session(&scratch, "stop");
    request(&mut service, "100");
    assert_paths(&scratch, &[("main serve order", 5)]);
}

#[test]
fn one_that_has_confined_itself_is_left_alone_but_not_one_that_was_started_confined() {
    let scratch = with_service();
    scratch.compile("gcc", "recording/deny.c", "deny", &[]);
    let start = || Running::start(scratch.command("./deny").args([REBOOT, ENOSYS, "./service"]));
    let (mut confined, mut usual) = (start(), start());
    request(&mut confined, "confine");
    request(&mut usual, "0");
    session(&scratch, START);
    request(&mut confined, "100");
    request(&mut usual, "5");
    session(&scratch, "stop");
    assert_calls(&scratch, &[("order", 5)]);
    assert!(notices(&scratch).contains("seccomp filter"), "{}", notices(&scratch));
    assert_eq!(confined.wait(), Some(0));
}

#[test]
fn a_fork_that_confines_itself_while_off_survives_being_switched_on() {
    let scratch = with_service();
    session(&scratch, &format!("{START} --paused"));
    let mut service = started(&scratch);
    sleep(A_WHILE);
    request(&mut service, "fork");
    request(&mut service, "confine");
    session(&scratch, "on");
    request(&mut service, "5");
    session(&scratch, "stop");
    request(&mut service, "100");
    assert_paths(&scratch, &[("main serve order", 5)]);
}

#[test]
fn the_first_probe_gains_every_stretch_and_a_mark_among_them_is_owned_up_to() {
    let scratch = with_service();
    let mut service = started(&scratch);
    let before = Instant::now();
    session(&scratch, START);
    sleep(A_WHILE);
    session(&scratch, "mark 1");
    session(&scratch, "on");
    sleep(A_WHILE);
    request(&mut service, "1");
    session(&scratch, "stop");
    let functions = scratch.report("functions", &[]);
    let elapsed = Duration::from_nanos(figure(&functions, "read", "elapsed_inclusive_ns"));
    assert!(elapsed > A_WHILE * 19 / 10 && elapsed < before.elapsed(), "{elapsed:?}");
    assert!(figure(&functions, "read", "application_inclusive_ns") < 20_000_000);
    assert!(notices(&scratch).contains("until after a mark"), "{}", notices(&scratch));
    assert_eq!(scratch.report("processes", &[]).rows()[0]["start_ns"], 0);
}

#[test]
fn one_whose_file_is_renamed_goes_on_being_recorded() {
    let scratch = with_service();
    session(&scratch, START);
    let mut service = started(&scratch);
    std::fs::rename(scratch.path("service"), scratch.path("service.old")).unwrap();
    sleep(A_WHILE);
    request(&mut service, "5");
    session(&scratch, "stop");
    assert_calls(&scratch, &[("order", 5)]);
}

#[test]
fn a_thread_that_sleeps_through_several_sessions_wakes_unharmed() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "switching/idle_thread.c", "idle_thread", &[]);
    scratch.vesper(&["instrument", "idle_thread"]).success();
    let mut program = Running::start(&mut scratch.command("./idle_thread"));
    request(&mut program, "");
    for lines in [&["wake"][..], &[""], &["", "wake"]] {
        session(&scratch, START);
        lines.iter().for_each(|line| _ = request(&mut program, line));
        session(&scratch, "stop");
        assert_calls(&scratch, &[("answer", lines.len() as u64)]);
    }
    assert_eq!(program.wait(), Some(0));
}
