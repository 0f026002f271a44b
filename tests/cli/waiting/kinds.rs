use super::*;
use crate::support::Report;

/// The samples under the function, by the marker that they end in, less those of waiting for a core.
fn ends<'r>(tree: &'r Report, function: &str) -> Vec<(&'r str, u64)> {
    let under = tree.stacks().into_iter().filter(|(stack, _)| stack.contains(&function));
    let ends = under.map(|(stack, samples)| (stack[stack.len() - 1], samples));
    ends.filter(|(end, _)| end.starts_with('[') && *end != "[waiting for a core]").collect()
}

#[track_caller]
fn assert_waits(tree: &Report, function: &str, marker: &str, least: u64) {
    let ends = ends(tree, function);
    let sum = |is_right| -> u64 {
        ends.iter().filter(|(end, _)| (*end == marker) == is_right).map(|(_, samples)| samples).sum()
    };
    assert!(sum(true) >= least.max(4 * sum(false)), "{function}: {ends:?}");
}

#[test]
fn each_wait_ends_in_what_it_was_for_and_none_is_disturbed() {
    for sampler in ["perf", "timer"] {
        let scratch = built("kinds");
        let functions = scratch.record(&["--event", "wall", "--sampler", sampler, "./kinds"]).stdout;
        assert!(functions.lines().count() == 25 && !functions.contains("woken"), "{functions}");
        let tree = scratch.report("call-tree", &[]);
        for function in functions.lines() {
            let marker = match function.split_once('_').unwrap().0 {
                "join" => "[waiting for a thread to end]".to_owned(),
                "events" => "[waiting for events]".to_owned(),
                "sleep" => "[sleeping]".to_owned(),
                "flock" => "[waiting for a file lock]".to_owned(),
                thing => format!("[waiting for a {thing}]"),
            };
            assert_waits(&tree, function, &marker, 200);
        }
    }
}

#[test]
fn a_disk_is_waited_for_as_a_file_or_as_a_page() {
    let scratch = built("faults");
    let from_disk: u64 =
        scratch.record(&["--event", "wall", "./faults", "paging"]).stdout.trim().parse().unwrap();
    if from_disk < 500 {
        return eprintln!("skipped: the temporary folder is not on a disk");
    }
    let tree = scratch.report("call-tree", &[]);
    assert_waits(&tree, "syncing", "[waiting for a file]", 5);
    // A quick disk answers in microseconds, and on a busy machine every look of a run can miss that.
    let saw_a_page =
        |tree: &Report| ends(tree, "paging").iter().any(|(end, _)| *end == "[waiting for a page]");
    let again = |_| {
        scratch.record(&["--event", "wall", "./faults", "paging"]);
        saw_a_page(&scratch.report("call-tree", &[]))
    };
    assert!(saw_a_page(&tree) || (0..10).any(again));
}

#[test]
fn threads_that_share_a_core_wait_for_it() {
    let scratch = built("faults");
    let core = rustix::thread::sched_getcpu();
    let summary = summary(&scratch, &format!("--event wall taskset -c {core} ./faults parallel"));
    // Each of three threads runs for 200 ms, and waits while the others do.
    assert!(waited(&summary["waits"], "core") >= 800, "{summary:#}");
}
