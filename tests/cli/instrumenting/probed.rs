//! Running a program with and without probes, and reading its counts.

use std::collections::BTreeMap;

use crate::support::{Finished, Report, Scratch, finish};

pub fn built(compiler: &str, source: &str, flags: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    let name = source.split('.').next().unwrap();
    scratch.compile(compiler, &format!("instrumenting/{source}"), name, flags);
    scratch
}

pub fn record(scratch: &Scratch, options: &[&str], command: &[&str]) -> Finished {
    scratch.vesper(&[&["record", "--method", "instrument"], options, &["--"], command].concat())
}

/// Records the command, which must print and end as it does alone.
#[track_caller]
pub fn record_unchanged(scratch: &Scratch, options: &[&str], command: &[&str]) -> Finished {
    let plain = finish(scratch.command(command[0]).args(&command[1..]));
    let probed = record(scratch, options, command);
    assert_eq!((probed.code, &probed.stdout), (plain.code, &plain.stdout), "{}", probed.stderr);
    assert!(probed.stderr.starts_with(&plain.stderr), "{}\n---\n{}", plain.stderr, probed.stderr);
    probed
}

#[track_caller]
pub fn figure(report: &Report, function: &str, field: &str) -> u64 {
    let row = report.row(function);
    row[field].as_u64().unwrap_or_else(|| panic!("no {field} in {row:#}"))
}

#[track_caller]
pub fn assert_calls(scratch: &Scratch, expected: &[(&str, u64)]) {
    let functions = scratch.report("functions", &[]);
    let calls = |name| functions.find(name).map_or(0, |row| row["calls"].as_u64().unwrap());
    assert_eq!(expected.iter().map(|&(name, _)| (name, calls(name))).collect::<Vec<_>>(), expected);
}

/// The calls of each path that ends in the function, written as `main outer inner`.
pub fn paths_to(scratch: &Scratch, function: &str) -> BTreeMap<String, u64> {
    let (tree, mut path, mut found) = (scratch.report("call-tree", &[]), Vec::new(), BTreeMap::new());
    for row in tree.rows() {
        path.truncate(row["depth"].as_u64().unwrap() as usize);
        path.push(row["function"].as_str().unwrap());
        if path.len() > 1 && row["function"] == function {
            *found.entry(path[1..].join(" ")).or_default() += row["calls"].as_u64().unwrap();
        }
    }
    found
}

#[track_caller]
pub fn assert_paths(scratch: &Scratch, expected: &[(&str, u64)]) {
    let function = expected[0].0.rsplit(' ').next().unwrap();
    let expected = expected.iter().map(|&(path, calls)| (path.to_owned(), calls)).collect();
    assert_eq!(paths_to(scratch, function), expected);
}

/// The lines of the form `NAME NUMBER` that a program printed.
pub fn printed(run: &Finished) -> BTreeMap<&str, u64> {
    let pairs = run.stdout.lines().filter_map(|line| line.split_once(' '));
    pairs.filter_map(|(name, number)| Some((name, number.parse().ok()?))).collect()
}

pub fn notices(scratch: &Scratch) -> String {
    scratch.report("functions", &[]).0["quality"]["notices"].to_string()
}
