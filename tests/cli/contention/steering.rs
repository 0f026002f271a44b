use super::*;

#[test]
fn switches_and_marks_divide_a_wait() {
    let scratch = Scratch::new();
    scratch.vesper(&["sdk", "sdk"]).success();
    let rpath = format!("-Wl,-rpath,{}", scratch.path("sdk/lib").display());
    scratch.compile(
        "cc",
        "contention/switched.c",
        "switched",
        &["-Isdk/include", "-Lsdk/lib", "-lvesper", &rpath],
    );
    let run = record(&scratch, &["--paused", "./switched"]);
    let figures = |name, range: &[&str]| {
        numbers(
            scratch.report("functions", range).row(name),
            ["exclusive_contentions", "exclusive_blocked_ns"],
        )
    };
    assert!(scratch.report("functions", &[]).find("while_off").is_none());
    let [waits, ns] = figures("from_before", &[]);
    assert_eq!(waits, 0);
    assert_lasted(ns, &run, "on");
    let [before, after] = ["--to", "--from"].map(|flag| figures("across_mark", &[flag, "mark:1"]));
    assert!([before[0], after[0]] == [1, 0] && before[1].min(after[1]) >= HOLD_NS, "{before:?} {after:?}");
    assert_lasted(before[1] + after[1], &run, "across_mark");
}

#[test]
fn parts_of_a_session_share_out_a_deadlock() {
    let scratch = with_known();
    scratch
        .vesper(&["session", "start", "--method", "contention", "--rotate", "200ms", "-o", "s.vsp"])
        .success();
    scratch.vesper(&["session", "launch", "--wait", "--", "./known", "deadlock"]);
    scratch.vesper(&["session", "stop"]).success();
    let parts =
        (1..).map(|number| format!("s.{number:06}.vsp")).take_while(|name| scratch.path(name).exists());
    let parts =
        Vec::from_iter(parts.chain(["s.vsp".to_owned()]).map(|name| scratch.report("resources", &[&name])));
    let waited = Vec::from_iter(parts.iter().filter(|part| part.0["totals"]["blocked_ns"] != 0));
    assert!(waited.len() >= 2 && waited.iter().all(|part| part.find("restocks").is_some()));
    assert_eq!(parts.iter().map(|part| numbers(&part.0["totals"], ["contentions"])[0]).sum::<u64>(), 2);
}

#[test]
fn the_classic_commands_record_and_report_it() {
    let scratch = with_known();
    let start = [
        "classic",
        "VSPerfCmd",
        "/Start:Concurrency,ResourceOnly",
        "/Output:run",
        "/Launch:./known",
        "/Shutdown",
    ];
    scratch.vesper(&start).success();
    scratch.vesper(&["classic", "VSPerfReport", "run.vsp", "/Summary:Contention"]).success();
    let table = std::fs::read_to_string(scratch.path("run_ContentionSummary.csv")).unwrap();
    assert_says(&table, "Level,Function Name,Inclusive Contentions,Exclusive Contentions,");
    assert_says(&table, "0,\"prices\",1,1,16.67,");
}

#[test]
fn requests_that_make_no_sense_are_refused() {
    let scratch = Scratch::new();
    for (arguments, phrase) in
        [(["--period=9", "true"], "only --tree-limit"), (["--pid", "999999999"], "--method contention")]
    {
        let refused = scratch.vesper(&[&["record", "--method", "contention"], &arguments[..]].concat());
        assert_eq!(refused.code, Some(125));
        assert_says(&refused.stderr, phrase);
    }
    scratch.record(&["true"]);
    assert_says(
        &scratch.vesper(&["report", "--view", "resources"]).stderr,
        "Record with --method contention",
    );
}
