use rustix::process::Signal;

use super::running::{Running, signal};
use super::*;
use crate::support::{finish, have};

#[test]
fn a_known_split_over_threads_and_descendants_is_reported_within_three_points() {
    let scratch = built("shares", &[]);
    build(&scratch, "deny", "deny", &[]);
    for launcher in [&["env"][..], &denied::DENY_PERF] {
        finish(scratch.command(launcher[0]).args(&launcher[1..]).args(["./.vesper", "record", "./shares"]))
            .success();
        let functions = scratch.report("functions", &[]);
        // On a very busy machine the samples that were lost, and declared, widen the margin.
        let margin = 3.0 + 100.0 * functions.0["quality"]["samples_lost"].as_f64().unwrap() / 1500.0;
        for (function, share) in [("fifth", 20.0), ("three_tenths", 30.0), ("half", 50.0)] {
            assert!((functions.share(function) - share).abs() <= margin, "{launcher:?}: {:#}", functions.0);
        }
        assert!((1300..2000).contains(&functions.samples()), "{launcher:?}: {}", functions.samples());
        assert!(scratch.report("functions", &["--thread", "worker"]).share("three_tenths") > 95.0);
    }
}

#[test]
fn every_process_has_its_arguments_parent_time_and_status() {
    let scratch = built("shares", &[]);
    for sampler in SAMPLERS {
        scratch.record(&["--sampler", sampler, "./shares"]);
        let processes = scratch.report("processes", &[]);
        let mut rows = processes.rows().iter();
        let grandchild = rows.find(|row| row["arguments"].to_string().contains("second half")).unwrap();
        assert!((740e6..1100e6).contains(&grandchild["cpu_ns"].as_f64().unwrap()), "{grandchild}");
        assert!(grandchild["depth"].as_u64().unwrap() >= 2, "{grandchild}");
        // Before Linux 6.15, only a tracer or the parent can learn a status.
        assert!(grandchild["exit_code"] == 7 || sampler == "perf" && grandchild["exit_code"].is_null());
        assert!(
            (740e6..1100e6).contains(&processes.rows()[0]["cpu_ns"].as_f64().unwrap()),
            "{:#}",
            processes.0
        );
    }
}

#[test]
fn samples_lost_while_vesper_is_held_up_are_counted() {
    let scratch = built("events", &[]);
    let mut vesper = Running::start(&mut scratch.vesper_command(&["record", "./events", "threads"]));
    vesper.output.expect("ready");
    signal(vesper.pid(), Signal::STOP);
    vesper.send_line();
    vesper.output.expect("done");
    signal(vesper.pid(), Signal::CONT);
    assert_eq!(vesper.wait(), Some(0));
    let report = scratch.report("processes", &[]);
    let lost = report.0["quality"]["samples_lost"].as_u64().unwrap();
    assert!(lost > 0 || report.0["quality"].to_string().contains("dropped"), "{:#}", report.0["quality"]);
    assert!(lost + report.samples() < 1500 && (lost == 0 || lost + report.samples() > 500), "{lost} lost");
    assert!(!vesper.errors.rest().contains("none lost"));
    assert_eq!(report.rows()[0]["threads"].as_array().unwrap().len(), 201);
}

#[test]
fn debians_own_programs_give_whole_stacks_and_unchanged_output() {
    let workload = |name| format!("{}/bench/workloads/{name}", env!("CARGO_MANIFEST_DIR"));
    let commands: [(&str, &[&str]); 3] = [
        ("work.lua", &["lua5.4", "work.lua"]),
        ("work.py", &["/usr/bin/python3", "work.py"]),
        ("work.sql", &["sqlite3", ":memory:", ".read work.sql"]),
    ];
    for (file, command) in commands.into_iter().filter(|(_, command)| have(&command[..1])) {
        let scratch = Scratch::new();
        std::fs::copy(workload(file), scratch.path(file)).unwrap();
        assert_eq!(scratch.record(command).stdout, scratch.tool(command[0], &command[1..]).stdout);
        let functions = scratch.report("functions", &[]);
        assert!(
            functions.samples() > 100 && functions.share("[truncated]") <= 1.0,
            "{:#}",
            functions.0["quality"]
        );
        assert!(functions.share("_start") > 95.0, "{command:?}");
    }
}
