//! Views of instrumented runs.

use serde_json::{Value, json};
use vesper_profile::{Metric, Timing, Unprobed};

use super::*;

fn shop(timing: Timing) -> Profile {
    let mut sketch = (Sketch::launch("/usr/bin/make run").spawn(0, "/src/app").instrumented(timing, &[]))
        .calls("main@5", 1, 9_000_000)
        .calls("main@5;libc!read", 4, 40_000_000)
        .with(Metric::APPLICATION, 0)
        .calls("main@5;find@2", 1_000, 49_000_000)
        .lasting(2_000, 900_000)
        .calls("main@5;find@2;hash@9", 500_000, 2_000_000)
        .with(Metric::PROBE, 10_000_000)
        .also_inlined("hash", 3);
    let module = &mut sketch.update.quality.as_mut().unwrap().probed_modules[0];
    module.small = 4;
    module.unprobed =
        vec![Unprobed { function: "interpret".into(), reason: "it jumps to computed addresses".into() }];
    sketch.finish()
}

fn data(profile: &Profile, view: MakeView) -> Value {
    serde_json::from_str(&json_and_csv(profile, view)[0]).unwrap()
}

#[test]
fn the_summary_has_three_lists_and_says_what_is_rough() {
    assert_snapshot!(text(&shop(Timing::Exact), SUMMARY, 80), @r"
    app, under make run                                                       exit 0
    wall 100 ms   user 100 ms   kernel 0 ms   1 thread on 1.0 of 2 cores

    Most Called Functions                   calls               mean
      hash (+3 inlined)                   500,000  100%        ~4 ns  app.c:9
      find                                  1,000   <1%      51.0 µs  app.c:2
      read                                      4   <1%      10.0 ms  libc
      main                                      1   <1%       100 ms  app.c:5

    Functions With Most Individual Work   elapsed        application
      find                                49.0 ms   49%      49.0 ms  app.c:2
      read                                40.0 ms   40%            ·  libc
      main                                9.00 ms    9%      9.00 ms  app.c:5
      hash (+3 inlined)                  ~2.00 ms    2%     ~2.00 ms  app.c:9

    Functions Taking Longest              elapsed              calls
      main                                 100 ms  100%            1  app.c:5
      find                                51.0 ms   51%        1,000  app.c:2
      read                                40.0 ms   40%            4  libc
      hash (+3 inlined)                  ~2.00 ms    2%      500,000  app.c:9

    Hot path  main › find 51%
    Quality   501,005 calls; 12 functions probed, 4 small and left out, 1 unprobed.
              Every call was timed. Probe cost of 10.0 ms (20 ns a call) subtracted;
              it made the run at least 1.1 times as long. Application time is an
              estimate. ~ marks a time where probes cost more than the work.
    Unprobed  interpret (it jumps to computed addresses). Callers get the time.
    Note      Probes cost more than the work of hash (100% of the calls), so the
              times there are rough. Record with `--timing adaptive` (the default)
              or `--exclude hash`.
    Note      hash is also inlined at 3 places, and so undercounted. For an exact
              count, build with -fno-inline.
    Next      vesper report --view caller-callee --function main
    ");
}

#[test]
fn lists_and_trees_show_calls_beside_times() {
    let views = [FUNCTIONS, TREE].map(|view| text(&shop(Timing::Exact), view, 80));
    assert_snapshot!(views.join("\n"), @r"
    Functions  501,005 calls, 100 ms elapsed in all threads

      own   total    calls  own time  total time  function           where
    49.0%   51.0%    1,000   49.0 ms     51.0 ms  find               app.c:2
    40.0%   40.0%        4   40.0 ms     40.0 ms  read               libc
     9.0%  100.0%        1   9.00 ms      100 ms  main               app.c:5
     2.0%    2.0%  500,000  ~2.00 ms    ~2.00 ms  hash (+3 inlined)  app.c:9

    ~ marks a time where probes cost more than the work.

    Call tree  501,005 calls, 100 ms elapsed in all threads

     total   elapsed       own    calls  function
    100.0%    100 ms         ·        ·  app
    100.0%    100 ms   9.00 ms        1  └ main  app.c:5
     51.0%   51.0 ms   49.0 ms    1,000    ├ find  app.c:2
      2.0%  ~2.00 ms  ~2.00 ms  500,000    │ └ hash (+3 inlined)  app.c:9
     40.0%   40.0 ms   40.0 ms        4    └ read  libc

    ~ marks a time where probes cost more than the work.
    ");
}

#[test]
fn a_row_has_every_field_and_names_its_estimates() {
    let functions = data(&shop(Timing::Exact), FUNCTIONS);
    let expected = json!({
        "function": "hash", "inlined": false, "module": "app", "inlined_at": 3, "file": "/src/app.c", "line": 9,
        "calls": 500_000, "inclusive_calls": 500_000,
        "elapsed_inclusive_ns": 2_000_000, "elapsed_exclusive_ns": 2_000_000,
        "application_inclusive_ns": 2_000_000, "application_exclusive_ns": 2_000_000,
        "elapsed_min_ns": null, "elapsed_mean_ns": 4, "elapsed_max_ns": null,
        "elapsed_p50_ns": null, "elapsed_p99_ns": null,
        "probe_inclusive_ns": 10_000_000, "probe_exclusive_ns": 10_000_000,
        "untimed_calls": 0, "estimated_exclusive_ns": 0,
        "estimated": [
            "elapsed_inclusive_ns", "elapsed_exclusive_ns", "application_inclusive_ns",
            "application_exclusive_ns", "elapsed_mean_ns",
        ],
    });
    assert_eq!(functions["rows"][3], expected);
    assert_eq!(
        functions["rows"][0]["estimated"],
        json!(["application_inclusive_ns", "application_exclusive_ns"])
    );
    assert_eq!(functions["quality"]["unprobed"][0]["function"], "interpret");
}

#[test]
fn counts_have_the_same_fields_with_no_times() {
    let header = |timing| json_and_csv(&shop(timing), FUNCTIONS)[1].lines().next().map(str::to_owned);
    assert_eq!(header(Timing::Counts), header(Timing::Exact));
    assert_eq!(header(Timing::Adaptive), header(Timing::Exact));
    let summary = data(&shop(Timing::Counts), SUMMARY);
    let totals = json!({"elapsed_ns": null, "application_ns": null, "probe_ns": null, "calls": 501_005});
    assert_eq!((&summary["totals"], &summary["longest"]), (&totals, &json!([])));
    assert_eq!(summary["most_called"][0]["elapsed_exclusive_ns"], Value::Null);
    assert_has(&text(&shop(Timing::Counts), SUMMARY, 80), &["Most Called Functions", "No call was timed"]);
}

#[test]
fn a_counter_is_a_column() {
    let sketch = Sketch::launch("/src/app").instrumented(Timing::Exact, &["page_faults"]).calls("main", 1, 5);
    let profile = sketch.calls("main;touch", 1, 50).with("page_faults", 4_321).finish();
    assert_eq!(data(&profile, FUNCTIONS)["rows"][1]["inclusive_page_faults"], 4_321);
    for view in [SUMMARY, FUNCTIONS, TREE, HOT_PATH] {
        assert_has(&text(&profile, view, 120), &["page_faults", "4,321"]);
    }
}

#[test]
fn no_view_speaks_of_samples_or_overruns_the_page() {
    let empty = Sketch::launch("/src/app").instrumented(Timing::Exact, &[]).finish();
    assert_has(&text(&empty, SUMMARY, 200), &["No calls were recorded", "--include-small"]);
    let full = Sketch::launch("/src/app").instrumented(Timing::Exact, &[]).calls("[more call paths];a", 1, 5);
    for profile in [shop(Timing::Exact), shop(Timing::Counts), empty, full.finish()] {
        for view in ALL {
            let [json, csv] = json_and_csv(&profile, view);
            let warnings = with_report(&profile, view, |report, _| warnings(report)).concat();
            let all = [json, csv, warnings, text(&profile, view, 10_000)].concat();
            assert!(!all.replace("--method sample", "").replace("sample`", "").contains("sample"), "{all}");
            for width in [40, 60, 80] {
                let page = text(&profile, view, width);
                assert!(page.lines().all(|line| line.width() <= width), "{page}");
            }
        }
    }
}
