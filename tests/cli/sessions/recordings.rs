//! `vesper record` is a session too.

use super::*;
use crate::support::finish;

#[test]
fn a_paused_recording_prints_the_command_that_switches_it_on() {
    for method in METHODS {
        let bench = Bench::plain(method);
        let mut worker = Worker::start(
            &mut bench.scratch.vesper_command(&["record", "--method", method, "--paused", "./worker"]),
        );
        let command = worker.running.errors.expect("type: vesper");
        let name = format!("record-{}", worker.running.pid());
        assert_eq!(command, format!("session on --session {name}"));
        worker.work("first");
        bench.scratch.vesper(&command.split(' ').collect::<Vec<_>>()).success();
        worker.work("second");
        assert_says(&bench.session(&["stop", "--session", &name]).stderr, "worker-1.vsp");
        assert_eq!(bench.jobs(&[]), ["second"]);
        worker.work("third");
        assert_eq!(worker.running.wait(), Some(0));
    }
}

#[test]
fn a_recorded_script_can_steer_its_own_recording() {
    let bench = Bench::plain("sample");
    let script = "echo first | ./worker; ./.vesper session mark 1; echo second | ./worker; ./.vesper session stop --wait";
    bench.scratch.record(&["sh", "-c", script]);
    assert_eq!(bench.jobs(&["--from", "mark:1"]), ["second"]);
}

#[test]
fn a_recording_that_was_never_switched_on_says_so() {
    for method in METHODS {
        let bench = Bench::plain(method);
        let outcome = bench.scratch.record(&["--method", method, "--paused", "./worker"]);
        assert_says(&outcome.stderr, "never switched on");
    }
}

#[test]
fn sampling_does_without_a_place_for_the_runtime() {
    let bench = Bench::plain("sample");
    let mut command = bench.scratch.vesper_command(&["record", "sh", "-c", "echo ${VESPER_RUNTIME-none}"]);
    let outcome = finish(command.env("VESPER_CACHE_LIMIT", "nonsense")).success();
    assert_eq!(outcome.stdout, "none\n");
}

#[test]
fn a_stop_that_waits_learns_of_a_recording_that_ends_by_itself() {
    let bench = Bench::plain("sample");
    let mut worker = Worker::start(&mut bench.scratch.vesper_command(&["record", "./worker"]));
    let name = format!("record-{}", worker.running.pid());
    let mut stop =
        Running::start(&mut bench.scratch.vesper_command(&["session", "stop", "--wait", "--session", &name]));
    stop.errors.expect("waiting for worker");
    assert_eq!((worker.running.wait(), stop.wait()), (Some(0), Some(0)));
    stop.errors.expect("worker-1.vsp");
}

#[test]
fn a_recording_takes_another_name_if_its_own_is_in_use() {
    let bench = Bench::plain("sample");
    let script = "./.vesper session start --session record-$$ -o held.vsp; \
                  exec ./.vesper record sh -c './.vesper session stop --session record-$PPID; echo $PPID $VESPER_SESSION'";
    let outcome = finish(bench.scratch.command("sh").args(["-c", script])).success();
    let (pid, name) = outcome.stdout.trim().split_once(' ').unwrap();
    assert_eq!(name, format!("record-{pid}-2"));
}

#[test]
fn sampling_does_without_memory_to_share() {
    let bench = Bench::plain("sample");
    let script = "ulimit -f 200; echo first | ./.vesper record ./worker";
    finish(bench.scratch.command("sh").args(["-c", script])).success();
    assert_eq!(bench.jobs(&[]), ["first"]);
}
