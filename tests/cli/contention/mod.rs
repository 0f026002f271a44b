//! `--method contention`.

mod figures;
mod programs;
mod steering;

use serde_json::Value;

use crate::memory::{assert_says, numbers};
use crate::support::{Finished, Report, Scratch};

/// Each scene's holder sleeps for this long once its waiter does, less what the clocks may differ by.
const HOLD_NS: u64 = 29_000_000;

fn with_known() -> Scratch {
    let scratch = Scratch::new();
    scratch.compile("cc", "contention/known.c", "known", &[]);
    scratch
}

#[track_caller]
fn record(scratch: &Scratch, arguments: &[&str]) -> Finished {
    scratch.record(&[&["--method", "contention"], arguments].concat())
}

/// What the program printed for a scene.
#[track_caller]
fn own_figure(run: &Finished, scene: &str) -> u64 {
    run.stdout.lines().find_map(|line| line.strip_prefix(scene)?.trim().parse().ok()).expect(scene)
}

#[track_caller]
fn assert_lasted(ns: u64, run: &Finished, scene: &str) {
    let most = own_figure(run, scene);
    assert!((HOLD_NS..=most + most / 100).contains(&ns), "{scene}: {ns} ns, and {most} by its own clock");
}

#[track_caller]
fn resource<'a>(resources: &'a Report, name: &str) -> Vec<&'a Value> {
    let rows = Vec::from_iter(resources.rows().iter().filter(|row| row["resource"] == name));
    assert!(!rows.is_empty(), "no {name} in {:#}", resources.0);
    rows
}

/// One wait, for as long as the scene, and on no path but the waiter's.
#[track_caller]
fn assert_waited(resources: &Report, [name, kind, waiter]: [&str; 3], run: &Finished, scene: &str) {
    let rows = resource(resources, name);
    let [contentions, blocked, idle] =
        numbers(rows[0], ["inclusive_contentions", "inclusive_blocked_ns", "inclusive_idle_ns"]);
    assert_eq!((contentions, idle, rows[0]["kind"].as_str()), (1, 0, Some(kind)), "{name}");
    assert_lasted(blocked, run, scene);
    assert_eq!(charged(&rows, "exclusive_blocked_ns"), [waiter]);
}

fn charged<'a>(rows: &[&'a Value], field: &str) -> Vec<&'a str> {
    rows[1..].iter().filter(|row| row[field] != 0).map(|row| row["function"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_idled(resources: &Report, name: &str, run: &Finished, scene: &str) {
    let [idle, contentions] =
        numbers(resource(resources, name)[0], ["inclusive_idle_ns", "inclusive_contentions"]);
    assert_lasted(idle, run, scene);
    assert_eq!(contentions, 0);
}
