use rustix::process::Signal;

use super::*;
use crate::support::running::signal;

#[test]
fn of_several_recordings_at_once_each_target_outlives_its_monitor() {
    let scratch = with_victim();
    let mut all =
        IN_TARGET.map(|method| start(&scratch, ":", &format!("--method {method} -o {method}.vsp"), "5 0"));
    all.iter_mut().for_each(step);
    for (vesper, method) in all.iter_mut().zip(IN_TARGET) {
        await_report(&scratch, &format!("{method}.vsp"), |report| report.find("phase_0").is_some());
        signal(vesper.pid(), Signal::KILL);
        // These make a thread and a child, which find no monitor.
        (1..5).for_each(|_| step(vesper));
        vesper.output.expect("end");
    }
}

#[test]
fn a_series_that_is_killed_keeps_the_runs_that_have_ended() {
    let scratch = Scratch::new();
    let words = "record --repeat 4 -o run.vsp sh -c 'echo ready; read line'";
    let mut vesper = Running::start(&mut after(&scratch, "export TMPDIR=$PWD", words));
    for _ in 0..3 {
        vesper.output.expect("ready");
        vesper.send_line();
    }
    vesper.output.expect("ready");
    signal(vesper.pid(), Signal::KILL);
    vesper.wait();
    vesper.errors.rest();
    assert_eq!(scratch.report("summary", &["run.vsp"]).0["run"]["runs"], 3);
}

#[test]
fn a_thread_finds_its_own_way_back_from_the_making_of_its_timer() {
    let scratch = Scratch::new();
    scratch.compile("cc", "faults/spawner.c", "spawner", &[]);
    let mut vesper = Running::start(&mut after(&scratch, ":", "record --sampler timer ./spawner"));
    let target = vesper.output.expect("ready");
    let read = |path: String| std::fs::read_to_string(format!("/proc/{path}")).unwrap_or_default();
    until("Vesper is caught in the act", || {
        signal(vesper.pid(), Signal::STOP);
        until("it has stopped", || {
            let mut threads = std::fs::read_dir(format!("/proc/{}/task", vesper.pid())).unwrap().flatten();
            threads.all(|thread| {
                let status = read(format!("{}/status", thread.file_name().display()));
                status.is_empty() || status.contains("State:\tT")
            })
        });
        let children = read(format!("{target}/task/{target}/children"));
        let is_held = |child| read(format!("{child}/status")).contains("SigBlk:\tfffffffffffbfeff");
        let is_caught = children.split_whitespace().any(is_held);
        signal(vesper.pid(), if is_caught { Signal::KILL } else { Signal::CONT });
        is_caught
    });
    vesper.send_line();
    vesper.output.expect("all children were as they began");
}
