//! `vesper diff`, `vesper check` and `record --repeat`.

mod budgets;
mod diff;
mod recipe;
mod repeat;

use crate::support::{Report, Scratch};

/// Builds `comparing/shop.c` as `name`, and counts its calls in `name.vsp`.
fn count_shop(scratch: &Scratch, name: &str, flags: &[&str]) {
    scratch.compile("gcc", "comparing/shop.c", name, flags);
    count(scratch, name);
}

fn count(scratch: &Scratch, name: &str) {
    let (file, program) = (format!("{name}.vsp"), format!("./{name}"));
    scratch.record(&["--method", "instrument", "--timing", "counts", "-o", &file, "--", &program]);
}

/// `old.vsp`, and `new.vsp` with a tenth more lookups, all in the import.
fn old_and_new() -> Scratch {
    let scratch = Scratch::new();
    count_shop(&scratch, "old", &[]);
    count_shop(&scratch, "new", &["-DMORE=10", "-falign-functions=256"]);
    scratch
}

#[track_caller]
fn diff(scratch: &Scratch, arguments: &[&str]) -> Report {
    let output = scratch.vesper(&[&["diff", "--format", "json"], arguments].concat());
    Report(serde_json::from_str(&output.success().stdout).unwrap())
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    assert!(text.contains(words), "no '{words}' in:\n{text}");
}
