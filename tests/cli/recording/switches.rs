//! Every source of samples obeys the switches and the marks.

use super::running::{Running, status};
use super::*;

/// The session's options, and the program's first arguments.
pub const SOURCES: [(&[&str], &[&str]); 5] = [
    (&[], &[]),
    (&["--sampler", "timer"], &[]),
    (&["--event", "syscalls"], &[]),
    (&["--event", "wall"], &[]),
    (&[], &["deep"]),
];

#[track_caller]
pub fn session(scratch: &Scratch, arguments: &[&str]) -> String {
    let output = scratch.vesper(&[&["session"], arguments].concat()).success();
    output.stdout + &output.stderr
}

pub fn start(scratch: &Scratch, arguments: &[&str]) -> Running {
    let mut steps = Running::start(scratch.command("./steps").args(arguments));
    steps.output.expect("ready");
    steps
}

#[track_caller]
pub fn step(steps: &mut Running) -> String {
    steps.send_line();
    steps.output.expect("done")
}

/// Each of these steps ran once under the filter, and no other did.
#[track_caller]
pub fn assert_steps(scratch: &Scratch, filter: &[&str], expected: &[&str], case: &str) {
    let functions = scratch.report("functions", filter);
    let samples = |name| functions.find(name).map(|row| row["inclusive_samples"].as_u64().unwrap());
    for name in ["alpha", "beta", "delta", "omega"] {
        match expected.contains(&name) {
            true => assert!(samples(name) >= Some(10), "{case}: {name} has {:?}", samples(name)),
            false => assert_eq!(samples(name), None, "{case}: {name}"),
        }
    }
    if case.contains("syscalls") {
        assert_eq!(samples("ask"), Some(100 * expected.len() as u64), "{case}");
    }
}

#[test]
fn only_what_is_switched_on_is_sampled() {
    let scratch = built("steps", &[]);
    for (options, prelude) in SOURCES {
        let case = format!("{options:?} {prelude:?}");
        let mut command = scratch.command("./steps");
        command.args(prelude).args(["alpha", "beta", "delta", "omega", "alpha"]).env("BLOCKED", "1");
        let mut steps = Running::start(&mut command);
        steps.output.expect("ready");
        let pid = steps.pid().to_string();
        session(&scratch, &[&["start", "--paused"], options].concat());
        session(&scratch, &["attach", &pid]);
        let changes: [&[&str]; 5] =
            [&["status"], &["on"], &["off"], &["on", "--tid", &pid], &["suspend", "--pid", &pid]];
        for change in changes {
            session(&scratch, change);
            step(&mut steps);
        }
        let summary = session(&scratch, &["stop"]);
        assert!(!unwrapped(&summary).contains("The samples cover only"), "{case}: {summary}");
        assert_steps(&scratch, &[], &["beta", "omega"], &case);
        assert_eq!(steps.wait(), Some(0), "{case}");
    }
}

#[test]
fn a_forked_child_has_its_parents_switch_and_keeps_it() {
    let scratch = built("steps", &[]);
    for (options, _) in &SOURCES[..4] {
        let mut parent = start(&scratch, &["fork", "alpha", "beta", "delta", "omega"]);
        let pid = parent.pid().to_string();
        session(&scratch, &[&["start", "--paused"], *options].concat());
        session(&scratch, &["attach", &pid]);
        session(&scratch, &["on", "--pid", &pid]);
        step(&mut parent);
        step(&mut parent);
        step(&mut parent);
        session(&scratch, &["off", "--pid", &pid]);
        step(&mut parent);
        step(&mut parent);
        session(&scratch, &["stop"]);
        assert_steps(&scratch, &[], &["alpha", "beta", "delta"], &format!("{options:?}"));
    }
}

#[test]
fn wall_time_adds_up_to_the_time_that_was_switched_on() {
    let scratch = built("steps", &[]);
    let mut steps = start(&scratch, &["alpha", "alpha", "alpha", "beta", "omega", "omega"]);
    session(&scratch, &["start", "--paused", "--event", "wall", "--frequency", "1000"]);
    session(&scratch, &["attach", &steps.pid().to_string()]);
    (0..3).for_each(|_| _ = step(&mut steps));
    let start = std::time::Instant::now();
    session(&scratch, &["on"]);
    step(&mut steps);
    session(&scratch, &["off"]);
    let at_most = start.elapsed().as_millis() as u64 + 10;
    (0..2).for_each(|_| _ = step(&mut steps));
    session(&scratch, &["stop"]);
    let milliseconds = scratch.report("functions", &[]).samples();
    assert!((100..at_most).contains(&milliseconds), "{milliseconds} of {at_most} ms");
}

#[test]
fn a_mark_parts_the_samples_before_it_from_those_after() {
    let scratch = built("steps", &[]);
    for (options, prelude) in SOURCES {
        let mut steps = start(&scratch, &[prelude, &["alpha", "beta", "omega"]].concat());
        session(&scratch, &[&["start"], options].concat());
        session(&scratch, &["attach", &steps.pid().to_string()]);
        for mark in ["1", "2", "3"] {
            step(&mut steps);
            session(&scratch, &["mark", mark]);
        }
        session(&scratch, &["stop"]);
        let case = format!("{options:?} {prelude:?}");
        assert_steps(&scratch, &["--to", "mark:1"], &["alpha"], &case);
        assert_steps(&scratch, &["--from", "mark:1", "--to", "mark:2"], &["beta"], &case);
        assert_steps(&scratch, &["--from", "mark:2"], &["omega"], &case);
    }
}

#[test]
fn a_program_is_hardly_stopped_while_nothing_is_switched_on() {
    let scratch = built("steps", &[]);
    for (options, prelude) in SOURCES {
        let mut steps = start(&scratch, &[prelude, &["alpha"; 5]].concat());
        session(&scratch, &[&["start"], options].concat());
        session(&scratch, &["attach", &steps.pid().to_string()]);
        step(&mut steps);
        session(&scratch, &["off"]);
        step(&mut steps);
        let stops = |steps: &Running| status(steps.pid(), "voluntary_ctxt_switches").parse::<u64>().unwrap();
        let before = stops(&steps);
        (0..2).for_each(|_| _ = step(&mut steps));
        // Each step sleeps once and reads once.
        let stops = stops(&steps) - before;
        assert!(stops < 10, "{options:?} {prelude:?}: {stops}");
        session(&scratch, &["stop"]);
    }
}
