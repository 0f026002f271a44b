//! Namespaces, containers and kernels that differ from the usual.

use super::*;
use crate::support::{Finished, finish};

/// `None` skips the test.
fn unshared(scratch: &Scratch, options: &[&str], setup: &str, command: &str) -> Option<Finished> {
    let run = |last: &str| {
        let script = format!("{setup} && exec {last}");
        finish(scratch.command("unshare").args(["-Urf"]).args(options).args(["sh", "-c", &script]))
    };
    if run("true").code != Some(0) {
        eprintln!("skipped: this machine gives an ordinary user no such namespace");
        return None;
    }
    Some(run(command))
}

#[track_caller]
fn assert_sampled(scratch: &Scratch) {
    assert!(scratch.report("functions", &[]).share("successor") > 50.0);
}

#[test]
fn samples_keep_their_times_in_a_time_namespace() {
    let scratch = built("traced", &[]);
    for offset in ["--monotonic=-5", "--monotonic=1000"] {
        let Some(run) =
            unshared(&scratch, &["-T", offset], "true", "./.vesper record -o a.vsp ./traced successor")
        else {
            return;
        };
        run.success();
        assert_sampled(&scratch);
        let profile = vesper_profile::open(&scratch.path("a.vsp")).unwrap().profile;
        let last = profile.slices.iter().map(|slice| slice.start_ns).max().unwrap();
        assert!((10_000_000..=profile.run.duration_ns).contains(&last), "{last}");
    }
}

#[test]
fn a_containers_made_up_list_of_cpus_hides_none() {
    let scratch = built("traced", &[]);
    let allowed = running::status(std::process::id(), "Cpus_allowed_list");
    let last = allowed.rsplit([',', '-']).next().unwrap();
    let setup = "echo 0 > online && mount --bind online /sys/devices/system/cpu/online";
    let command = format!("./.vesper record taskset -c {last} ./traced successor");
    let Some(run) = unshared(&scratch, &["-m"], setup, &command) else { return };
    run.success();
    assert_sampled(&scratch);
}

#[test]
fn the_proc_of_another_pid_namespace_is_refused() {
    let Some(run) = unshared(&Scratch::new(), &["-p"], "true", "./.vesper record echo ran") else { return };
    assert_eq!((run.code, &*run.stdout), (Some(125), ""));
    assert_says(&run.stderr, "another PID namespace");
}

#[test]
fn system_calls_are_counted_by_a_kernel_that_does_not_tell_entries_from_exits() {
    let scratch = built("traced", &[]);
    build(&scratch, "deny", "deny", &[]);
    // PTRACE_GET_SYSCALL_INFO fails with EIO, as before Linux 5.3.
    let mut command = scratch.command("./deny");
    command.args(["101:16910", "5", "./.vesper", "record", "--event", "syscalls", "./traced", "calls"]);
    finish(&mut command).success();
    assert_eq!(scratch.report("functions", &[]).row("asks")["inclusive_samples"], 100);
}

#[test]
fn time_on_a_cpu_that_has_no_event_is_told_of() {
    let scratch = built("traced", &[]);
    build(&scratch, "deny", "deny", &[]);
    let run = scratch.record(&["--event", "page-faults", "./traced", "successor"]);
    assert!(!run.stderr.contains("not counted") && !run.stderr.contains("came online"), "{}", run.stderr);

    let allowed = running::status(std::process::id(), "Cpus_allowed_list");
    let cpus: Vec<&str> = allowed.split([',', '-']).collect();
    let [first, .., last] = cpus[..] else { return eprintln!("skipped: there is one CPU") };
    // Vesper may not widen its own affinity, so it sees one CPU until the list changes.
    let setup = format!("echo {first} > online && mount --bind online /sys/devices/system/cpu/online");
    let program = format!("echo {first},{last} > online; taskset -pc {last} $$ && ./traced successor");
    std::fs::write(scratch.path("program"), program).unwrap();
    let command =
        format!("taskset -c {first} ./deny 203:0 1 ./.vesper record --event page-faults sh program");
    let Some(run) = unshared(&scratch, &["-m"], &setup, &command) else { return };
    let summary = run.success().stderr;
    assert_says(&summary, "A CPU came online");
    assert_says(&summary, "The event was not counted in");
}
