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
