//! Figures keep their places in time when Vesper is stopped or gets no core.

use vesper_profile::Profile;

use crate::support::Scratch;
use crate::support::running::{Running, status, until};

const STOPPED_NS: u64 = 600_000_000;

fn record(options: &[&str]) -> (Scratch, Profile) {
    let scratch = Scratch::new();
    scratch.compile("cc", "recording/starves.c", "starves", &[]);
    let arguments = [&["record", "-o", "a.vsp"], options, &["./starves"]].concat();
    let mut vesper = Running::start(&mut scratch.vesper_command(&arguments));
    let target = vesper.output.expect("ready").parse().unwrap();
    until("it waits", || status(target, "State").starts_with('S'));
    let session = format!("record-{}", vesper.pid());
    scratch.vesper(&["session", "mark", "1", "--session", &session]).success();
    assert_eq!(vesper.wait(), Some(0));
    let profile = vesper_profile::open(&scratch.path("a.vsp")).unwrap().profile;
    (scratch, profile)
}

#[test]
fn no_allocation_and_no_call_is_booked_before_it_happened() {
    for method in ["memory", "instrument"] {
        let (scratch, _) = record(&["--method", method]);
        let early = scratch.report("functions", &["--to", "200ms"]);
        let used_ns = early.0["range"]["to_ns"].as_u64().unwrap();
        assert!(early.find("late").is_none() || used_ns > STOPPED_NS, "{method}: {:#}", early.0);
        scratch.report("functions", &[]).row("late");
    }
}

#[test]
fn waiting_is_spread_over_the_time_without_looks() {
    let (_, profile) = record(&["--event", "wall"]);
    let samples = |slice: &vesper_profile::Slice| slice.columns[0].values.iter().sum::<u64>();
    let all: Vec<u64> = profile.slices.iter().map(samples).collect();
    assert!(all.iter().sum::<u64>() > 500 && all.iter().all(|&samples| samples < 450), "{all:?}");
}
