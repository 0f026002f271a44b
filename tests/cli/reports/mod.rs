//! `vesper report`, and the summary that `record` prints, on real recordings.

mod damage;
mod hostile;
mod requests;
mod sessions;
mod sources;
mod summary;
mod views;

use std::fs;

use serde_json::Value;

use crate::support::{Finished, Scratch, finish};

/// A folder with `shop` and its source, built there.
fn built_shop() -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("src")).unwrap();
    fs::copy(Scratch::source("reports/shop.c"), scratch.path("src/shop.c")).unwrap();
    scratch.tool("gcc", &["src/shop.c", "-o", "shop", "-O2", "-g", "-pthread"]);
    scratch
}

/// The same, with `shop-1.vsp`.
fn recorded_shop() -> Scratch {
    let scratch = built_shop();
    scratch.record(&["--", "./shop"]);
    scratch
}

fn report(scratch: &Scratch, arguments: &[&str]) -> Finished {
    scratch.vesper(&[&["report"], arguments].concat())
}

fn number(row: &Value, field: &str) -> u64 {
    row[field].as_u64().unwrap_or_else(|| panic!("no {field} in {row}"))
}

/// Runs the command that a summary ends with, as if it were pasted into a shell.
fn run_next_command(scratch: &Scratch, summary: &str) -> Finished {
    let (_, command) = summary.split_once("\nNext").unwrap_or_else(|| panic!("no next command in {summary}"));
    let script = format!("vesper() {{ ./.vesper \"$@\"; }}\n{command}");
    finish(scratch.command("bash").args(["-c", &script])).success()
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    // Sentences wrap wherever the width falls.
    let unwrapped = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(unwrapped.contains(expected), "no `{expected}` in:\n{text}");
}

const VIEWS: [&str; 9] = [
    "summary",
    "functions",
    "call-tree",
    "hot-path",
    "caller-callee",
    "modules",
    "lines",
    "instructions",
    "processes",
];
