use std::mem::offset_of;

use vesper_protocol::{area, tallies};

use super::*;
use crate::support::finish;
use crate::support::running::status;

fn is_flagged(report: &Report) -> bool {
    report.0["quality"]["notices"].to_string().contains("wrote over Vesper's")
}

fn options(method: &str) -> String {
    format!(
        "--method {method} -o {method}.vsp {}",
        if method == "instrument" { "--exclude scribble" } else { "" }
    )
}

#[test]
fn a_wrong_size_of_a_table_is_told_at_once_and_takes_no_memory() {
    let scratch = with_victim();
    let (nodes, sites) = (offset_of!(area::Header, nodes_used), offset_of!(tallies::Header, sites_used));
    let all = IN_TARGET.map(|method| {
        let word = if method == "instrument" { nodes } else { sites } / 8;
        let mut vesper =
            start(&scratch, ":", &options(method), &format!("2 0 0 vesper-calls {word} text 1 stay"));
        step(&mut vesper);
        (method, vesper)
    });
    for (method, mut vesper) in all {
        await_report(&scratch, &format!("{method}.vsp"), |it| is_flagged(it) && it.find("phase_0").is_some());
        let peak_kb: u32 = status(vesper.pid(), "VmHWM").trim_end_matches(" kB").parse().unwrap();
        assert!(peak_kb < 200_000, "{method}: {peak_kb} kB");
        assert_eq!(vesper.wait(), OWN_STATUS);
    }
}

#[test]
fn garbage_all_over_leaves_a_profile_that_says_so() {
    let scratch = with_victim();
    let root = tallies::Tallies::TABLES_OFFSET + tallies::ROOT as usize * size_of::<tallies::Node>();
    let first_link = format!("vesper-calls {} full", (root + offset_of!(tallies::Node, children)) / 8);
    for (method, scribble) in [
        ("contention", &*first_link),
        ("memory", "vesper-calls everything mixed"),
        ("contention", "vesper-calls everything mixed"),
        ("contention", "vesper-calls first zeros"),
        ("instrument", "SYSV everything full"),
    ] {
        let words = format!("record {} ./victim 1 1 0 {scribble} 1 leave", options(method));
        let outcome = finish(&mut after(&scratch, ":", &words));
        assert_eq!(outcome.code, OWN_STATUS, "{words}: {outcome:?}");
        assert!(is_flagged(&scratch.report("functions", &[&format!("{method}.vsp")])), "{words}");
    }
}

#[test]
fn large_figures_that_are_true_are_no_scribble() {
    let scratch = Scratch::new();
    scratch.compile("cc", "hazards/terabytes.c", "terabytes", &[]);
    scratch.record(&["--method", "memory", "./terabytes"]);
    let functions = scratch.report("functions", &[]);
    assert!(!is_flagged(&functions));
    assert_eq!(functions.0["totals"]["mapped_bytes"], 600u64 << 40);
}

#[test]
fn switches_that_are_wiped_are_put_back() {
    let scratch = with_victim();
    let mut vesper = start(&scratch, ":", "-o run.vsp", "3 0 0 vesper-switches everything zeros 1 stay");
    step(&mut vesper);
    await_report(&scratch, "run.vsp", is_flagged);
    (1..3).for_each(|_| step(&mut vesper));
    assert_eq!(vesper.wait(), OWN_STATUS);
    assert!(scratch.report("functions", &[]).find("phase_1").is_some());
}
