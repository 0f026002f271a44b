//! One case of each fault that `survey/faults` tries at random.

mod files;
mod kills;
mod limits;
mod scribbles;

use std::process::Command;

use crate::support::running::{Running, until};
use crate::support::{Finished, Report, Scratch};

const OWN_STATUS: Option<i32> = Some(7);
const IN_TARGET: [&str; 3] = ["instrument", "memory", "contention"];

fn with_victim() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("cc", "faults/victim.c", "victim", &["-O1", "-g0", "-ldl"]);
    scratch
}

/// Vesper with these words, after a shell has run `setup`.
fn after(scratch: &Scratch, setup: &str, words: &str) -> Command {
    let mut command = scratch.command("sh");
    command.args(["-c", &format!("{setup}; exec ./.vesper {words}")]);
    command
}

/// A recording whose victim waits for a line before each phase.
fn start(scratch: &Scratch, setup: &str, options: &str, arguments: &str) -> Running {
    let mut vesper =
        Running::start(&mut after(scratch, setup, &format!("record {options} ./victim {arguments}")));
    vesper.output.expect("ready");
    vesper
}

#[track_caller]
fn step(vesper: &mut Running) {
    vesper.send_line();
    vesper.output.expect("phase");
}

/// Waits until the functions of a file that is being written are as `holds` wants them.
#[track_caller]
fn await_report(scratch: &Scratch, file: &str, holds: impl Fn(&Report) -> bool) {
    until("the file has caught up", || {
        let outcome = scratch.vesper(&["report", file, "--view", "functions", "--format", "json"]);
        serde_json::from_str(&outcome.stdout).is_ok_and(|json| holds(&Report(json)))
    });
}

#[track_caller]
fn assert_fails(outcome: &Finished, code: i32, phrase: &str) {
    assert!(outcome.code == Some(code) && outcome.stderr.contains(phrase), "no \"{phrase}\" in {outcome:?}");
}
