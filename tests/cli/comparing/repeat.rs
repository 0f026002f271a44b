use std::fs::{self, File};

use rustix::process::Signal;
use serde_json::json;

use super::{assert_says, diff};
use crate::support::running::{Running, signal};
use crate::support::{Scratch, finish};

#[test]
fn one_file_holds_every_run_and_a_report_shows_one() {
    let scratch = Scratch::new();
    scratch.compile("gcc", "comparing/shop.c", "shop", &[]);
    let recorded = scratch.record(&["--method", "instrument", "--repeat", "3", "--", "./shop"]);
    assert_says(&recorded.stderr, "This is the median");
    assert_eq!(recorded.stderr.matches("Saved").count(), 1);
    assert_eq!(scratch.report("functions", &[]).row("lookup")["calls"], 1000);
    let third = scratch.report("functions", &["--run", "3"]);
    assert_eq!(json!([third.0["run"]["number"], third.0["run"]["runs"]]), json!([3, 3]));
    assert_says(&scratch.vesper(&["report", "--run", "4"]).stderr, "it has 3");

    scratch.vesper(&["symbolize", "shop-1.vsp", "-o", "copy.vsp"]).success();
    let calls = diff(&scratch, &["shop-1.vsp", "copy.vsp", "--metric", "calls"]);
    assert_eq!(json!([calls.0["new"][0]["runs"], calls.row("lookup")["new"]]), json!([3, 1000]));
    let whole = fs::read(scratch.path("copy.vsp")).unwrap();
    fs::write(scratch.path("cut.vsp"), &whole[..whole.len() - 40]).unwrap();
    assert_eq!(scratch.report("functions", &["cut.vsp"]).0["run"]["runs"], 2);
}

#[test]
fn each_run_reads_the_input_file_and_an_odd_run_ends_the_series() {
    let scratch = Scratch::new();
    fs::write(scratch.path("input"), "order\n").unwrap();
    let script = "cat; echo >> runs; [ $(wc -l < runs) -lt 3 ]";
    let mut command = scratch.vesper_command(&["record", "--repeat", "5", "--", "sh", "-c", script]);
    let recorded = finish(command.stdin(File::open(scratch.path("input")).unwrap()));
    assert_eq!((recorded.code, &*recorded.stdout), (Some(1), "order\norder\norder\n"));
    assert_says(&recorded.stderr, "Run 3 of 5 ended with exit status: 1");
    assert_eq!(scratch.report("summary", &[]).0["run"]["runs"], 2);

    let missing = scratch.vesper(&["record", "--repeat", "2", "-o", "none.vsp", "./missing"]);
    assert!(missing.code == Some(127) && !scratch.path("none.vsp").exists(), "{missing:?}");
}

#[test]
fn a_signal_reaches_the_program_and_ends_the_series() {
    let scratch = Scratch::new();
    let script =
        "[ -e first ] || exec touch first; trap 'exit 0' TERM; echo ready; while :; do sleep 0.05; done";
    let mut running =
        Running::start(&mut scratch.vesper_command(&["record", "--repeat", "9", "sh", "-c", script]));
    running.output.expect("ready");
    signal(running.pid(), Signal::TERM);
    running.errors.expect("Run 2 of 9 was interrupted");
    assert_eq!(running.wait(), Some(0));
    assert_eq!(scratch.report("summary", &[]).0["run"]["runs"], 1);
}
