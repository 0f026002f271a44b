//! `--method memory`.

pub mod dotnet;
mod figures;
mod peers;
mod programs;
mod steering;

use serde_json::Value;

use crate::support::{Finished, Report, Scratch};

fn with_known() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("cc", "memory/known.c", "known", &["-ldl"]);
    scratch
}

#[track_caller]
fn record(scratch: &Scratch, arguments: &[&str]) -> Finished {
    scratch.record(&[&["--method", "memory"], arguments].concat())
}

#[track_caller]
pub fn numbers<const N: usize>(object: &Value, fields: [&str; N]) -> [u64; N] {
    fields.map(|field| object[field].as_u64().unwrap_or_else(|| panic!("no {field} in {object:#}")))
}

/// The function's own allocations, bytes, and bytes live at the end.
#[track_caller]
fn own(functions: &Report, name: &str) -> [u64; 3] {
    numbers(functions.row(name), ["exclusive_allocations", "exclusive_bytes", "exclusive_live_bytes"])
}

#[track_caller]
pub fn assert_says(text: &str, phrase: &str) {
    assert!(
        text.split_whitespace().collect::<Vec<_>>().join(" ").contains(phrase),
        "no \"{phrase}\" in:\n{text}"
    );
}
