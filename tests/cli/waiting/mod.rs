//! What waits were for, which of them are set aside, and the summary's findings.

mod findings;
mod idle;
mod kinds;

use std::process::Command;

use serde_json::Value;

use crate::support::{Scratch, finish};

/// A folder with `tests/programs/waiting/NAME.c` built as `NAME`.
fn built(name: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("cc", &format!("waiting/{name}.c"), name, &["-w"]);
    scratch
}

fn build_rust(scratch: &Scratch, output: &str, flags: &[&str]) {
    // The toolchain is within the reach only of the user who runs the tests.
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2021", "-o", output, &Scratch::source("waiting/faults.rs")]).args(flags);
    finish(rustc.current_dir(scratch.path(""))).success();
}

/// The summary of a recording with these arguments, as JSON.
fn summary(scratch: &Scratch, arguments: &str) -> Value {
    scratch.record(&arguments.split(' ').collect::<Vec<_>>());
    scratch.report("summary", &[]).0
}

/// The samples of one kind in a list of waits.
fn waited(waits: &Value, kind: &str) -> u64 {
    let found = waits.as_array().into_iter().flatten().find(|share| share["wait"] == kind);
    found.map_or(0, |share| share["samples"].as_u64().unwrap())
}
