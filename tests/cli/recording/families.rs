//! Several processes in one sampling session, and letting go of some.

use super::running::{Running, status};
use super::switches::{SOURCES, assert_steps, session, start, step};
use super::*;

fn tracers(pid: u32) -> Vec<String> {
    let tids = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    let tids = tids.map(|entry| entry.unwrap().file_name().to_str().unwrap().parse().unwrap());
    tids.map(|tid| status(tid, "TracerPid")).filter(|tracer| tracer != "0").collect()
}

#[track_caller]
fn assert_left_alone(pid: u32, case: &str) {
    assert_eq!(tracers(pid), [""; 0], "{case}");
    assert_eq!(std::fs::read_to_string(format!("/proc/{pid}/timers")).unwrap_or_default(), "", "{case}");
}

#[test]
fn a_detached_process_is_left_as_it_was_while_another_goes_on_and_can_be_attached_again() {
    let scratch = built("steps", &[]);
    for (options, prelude) in SOURCES {
        let case = format!("{options:?} {prelude:?}");
        let [mut leaver, mut stayer] = [(); 2].map(|()| {
            let mut command = scratch.command("./steps");
            let mut steps =
                Running::start(command.args(prelude).args(["alpha", "beta", "delta"]).env("BLOCKED", "1"));
            steps.output.expect("ready");
            steps
        });
        let [left, stayed] = [&leaver, &stayer].map(|steps| steps.pid().to_string());
        session(&scratch, &[&["start"], options].concat());
        session(&scratch, &["attach", &left, &stayed]);
        assert_says(&scratch.vesper(&["session", "attach", &left]).stderr, "already");
        step(&mut stayer);
        step(&mut leaver);
        session(&scratch, &["detach", &left]);
        assert_left_alone(leaver.pid(), &case);
        step(&mut leaver);
        step(&mut stayer);
        session(&scratch, &["attach", &left]);
        step(&mut leaver);
        session(&scratch, &["stop"]);
        assert_left_alone(stayer.pid(), &case);
        assert_steps(&scratch, &["--process", &left], &["alpha", "delta"], &case);
        assert_steps(&scratch, &["--process", &stayed], &["alpha", "beta"], &case);
        assert_eq!((leaver.wait(), stayer.wait()), (Some(0), Some(0)), "{case}");
    }
}

#[test]
fn a_descendant_can_be_detached_alone_and_a_root_takes_its_descendants_with_it() {
    let scratch = built("steps", &[]);
    for (options, prelude) in &SOURCES[..3] {
        let case = format!("{options:?}");
        let steps = ["fork", "alpha", "alpha", "beta", "beta", "delta", "delta", "omega", "omega"];
        let mut parent = start(&scratch, &[prelude, &steps[..]].concat());
        let root = parent.pid().to_string();
        session(&scratch, &[&["start"], *options].concat());
        session(&scratch, &["attach", &root]);
        let child = step(&mut parent);
        let mut both = || [(); 2].map(|()| step(&mut parent));
        both();
        session(&scratch, &["detach", &child]);
        assert_left_alone(child.parse().unwrap(), &case);
        both();
        session(&scratch, &["detach", &root]);
        session(&scratch, &["attach", &root]);
        both();
        session(&scratch, &["detach", &root]);
        [&root, &child].iter().for_each(|pid| assert_left_alone(pid.parse().unwrap(), &case));
        both();
        session(&scratch, &["stop"]);
        assert_steps(&scratch, &["--process", &root], &["alpha", "beta", "delta"], &case);
        assert_steps(&scratch, &["--process", &child], &["alpha", "delta"], &case);
        assert_eq!(parent.wait(), Some(0));
    }
}

#[test]
fn launched_programs_are_sampled_from_their_start_to_their_end() {
    let scratch = built("steps", &[]);
    for (options, prelude) in SOURCES {
        session(&scratch, &[&["start"], options].concat());
        assert_eq!(scratch.vesper(&["session", "launch", "--", "./missing"]).code, Some(127));
        for name in ["alpha", "omega"] {
            let script = format!("echo | ./steps {} {name}", prelude.join(" "));
            session(&scratch, &["launch", "--wait", "--", "sh", "-c", &script]);
        }
        session(&scratch, &["stop", "--wait"]);
        assert_steps(&scratch, &[], &["alpha", "omega"], &format!("{options:?} {prelude:?}"));
        let processes = scratch.report("processes", &[]);
        let names: Vec<_> = processes.rows().iter().filter_map(|row| row["name"].as_str()).collect();
        assert!(names.iter().all(|name| ["sh", "steps"].contains(name)), "{names:?}");
    }
}
