use super::*;

#[test]
fn switches_and_marks_work_in_a_recording_and_in_a_session() {
    let scratch = Scratch::new();
    scratch.vesper(&["sdk", "sdk"]).success();
    let rpath = format!("-Wl,-rpath,{}", scratch.path("sdk/lib").display());
    scratch.compile("cc", "memory/phases.c", "phases", &["-Isdk/include", "-Lsdk/lib", "-lvesper", &rpath]);
    let check = || {
        let whole = scratch.report("functions", &[]);
        assert!(whole.find("while_off").is_none());
        let figures = ["bytes", "held_bytes", "live_bytes"];
        assert_eq!(numbers(&whole.0["totals"], figures), [11_110, 10_010, 10_010]);
        let between = |to| {
            numbers(&scratch.report("functions", &["--from", "mark:1", "--to", to]).0["totals"], figures)
        };
        assert_eq!(between("mark:2"), [11_100, 11_000, 10_000]);
        assert_eq!(between("mark:3"), [11_100, 10_000, 10_000]);
        let summary = scratch.vesper(&["report", "--from", "mark:1", "--to", "mark:2"]).success().stdout;
        assert_says(&summary, "11 KB at the mark, and 10 KB at the end");
    };
    record(&scratch, &["--paused", "./phases"]);
    check();
    scratch.vesper(&["session", "start", "--method", "memory", "--paused"]).success();
    scratch.vesper(&["session", "launch", "--wait", "--", "./phases"]).success();
    scratch.vesper(&["session", "stop"]).success();
    check();
}

#[test]
fn a_program_that_limits_its_own_addresses_keeps_them() {
    let scratch = Scratch::new();
    // The subshell is a fork, which must drop only what its parent still has of the tables.
    let script = "ulimit -v 400000; x=$(seq 100000); (y=$x$x; echo ${#y}); ulimit -v 200000; echo ${#x}";
    let recorded = record(&scratch, &["bash", "-c", script]);
    assert_eq!(recorded.stdout, "1177788\n588894\n");
    assert_says(&recorded.stderr, "every allocation counted,");
}

#[test]
fn a_closed_part_does_not_claim_that_nothing_leaks() {
    let scratch = Scratch::new();
    scratch.vesper(&["session", "start", "--method", "memory", "--rotate", "200ms", "-o", "s.vsp"]).success();
    scratch.vesper(&["session", "launch", "--wait", "--", "sleep", "1"]).success();
    scratch.vesper(&["session", "stop"]).success();
    let parts =
        (1..).map(|number| format!("s.{number:06}.vsp")).take_while(|name| scratch.path(name).exists());
    let mut summaries = parts.map(|name| scratch.vesper(&["report", &name]).success().stdout);
    let first = summaries.find(|summary| summary.contains("Allocated")).expect("a part with allocations");
    assert_says(&first, "Live not known yet");
    assert_says(&first, "only in the part in which it or the session ends");
}

#[test]
fn requests_that_make_no_sense_are_refused() {
    let scratch = Scratch::new();
    let refusals: [(&[&str], &str); 3] = [
        (&["--period", "0", "true"], "a number of bytes from 1"),
        (&["--event", "wall", "true"], "takes only --period and --tree-limit"),
        (&["--pid", "999999999"], "cannot be given hooks"),
    ];
    for (arguments, phrase) in refusals {
        let refused = scratch.vesper(&[&["record", "--method", "memory"], arguments].concat());
        assert_eq!(refused.code, Some(125));
        assert_says(&refused.stderr, phrase);
    }
    scratch.record(&["true"]);
    assert_says(&scratch.vesper(&["report", "--view", "lifetimes"]).stderr, "Record with --method memory");
}
