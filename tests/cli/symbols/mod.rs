//! Names, inlined frames and lines, from a recording to its report. The `symbols` crate's own tests hold the
//! many variations of compiler and linker.

mod debug_files;
mod languages;
mod servers;
mod symbolize;

use crate::support::{Report, Scratch};

/// Nearly all of each program's time is in one place. The rest is start-up and reading the clock.
const MOST: f64 = 70.0;

/// The line of a program that has this comment.
fn marked(source: &str, comment: &str) -> u64 {
    let text = std::fs::read_to_string(Scratch::source(source)).unwrap();
    text.lines().position(|line| line.contains(&format!("/* {comment} */"))).unwrap() as u64 + 1
}

/// Records the program `a` as `a.vsp`, and gives what Vesper printed.
fn record(scratch: &Scratch) -> String {
    scratch.record(&["-o", "a.vsp", "--", "./a"]).stderr
}

/// The text of each sampled instruction of the program `a`.
fn disassembly(scratch: &Scratch) -> Vec<String> {
    let instructions = scratch.report("instructions", &[]);
    let sampled = instructions.rows().iter().filter(|row| row["module"] == "a");
    let mut texts: Vec<_> = sampled.filter_map(|row| row["instruction"].as_str().map(String::from)).collect();
    texts.sort();
    assert!(!texts.is_empty(), "{:#}", instructions.0);
    texts
}

/// The percentage of samples whose stack has these functions in a row.
fn share_under(tree: &Report, functions: &[&str]) -> f64 {
    let stacks = tree.stacks();
    let matching =
        stacks.iter().filter(|(stack, _)| stack.windows(functions.len()).any(|part| part == functions));
    100.0 * matching.map(|(_, samples)| samples).sum::<u64>() as f64 / tree.samples() as f64
}

#[track_caller]
fn assert_mostly_under(scratch: &Scratch, functions: &[&str]) {
    let tree = scratch.report("call-tree", &[]);
    assert!(share_under(&tree, functions) > MOST, "{functions:?} in {:#?}", tree.stacks());
}

#[track_caller]
fn assert_hottest_line(scratch: &Scratch, source: &str) {
    let lines = scratch.report("lines", &[]);
    let hottest = lines.rows().iter().max_by_key(|row| row["exclusive_samples"].as_u64()).unwrap();
    assert_eq!(hottest["file"], Scratch::source(source));
    assert_eq!(hottest["line"], marked(source, "hot"));
}

/// The newest profile has all that the source of `inlined.c` says.
#[track_caller]
fn assert_inlined_frames(scratch: &Scratch) {
    assert_mostly_under(scratch, &["main", "exported", "hidden", "middle", "inner"]);
    assert_hottest_line(scratch, "symbols/inlined.c");
}

/// Builds `inlined.c` as `full`, and splits that into the stripped `a` and `store/a.sym`.
fn stripped_program(flags: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("gcc", "symbols/inlined.c", "full", flags);
    scratch.tool("mkdir", &["store"]);
    scratch.tool("objcopy", &["--only-keep-debug", "full", "store/a.sym"]);
    scratch.tool("strip", &["full", "-o", "a"]);
    scratch
}

/// What a function of `full` is called in the stripped `a`.
fn placeholder(scratch: &Scratch, function: &str) -> String {
    let symbols = scratch.tool("nm", &["--portability", "full"]).stdout;
    let line = symbols.lines().find(|line| line.starts_with(function)).unwrap();
    format!("a+0x{}", line.split(' ').nth(2).unwrap())
}
