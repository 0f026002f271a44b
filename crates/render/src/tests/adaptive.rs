//! Views of runs in which hot, short calls were only counted.

use serde_json::{Value, json};
use vesper_analysis::sketch::MS;
use vesper_profile::{Metric, ProbeSelection, Timing};

use super::*;

fn shop() -> Profile {
    (Sketch::launch("/src/app").instrumented(Timing::Adaptive, &[]))
        .calls("main@5", 1, 10 * MS)
        .lasting(250 * MS, 250 * MS)
        .calls("main@5;find@2", 1_000, 30 * MS)
        .with(Metric::ESTIMATED, 30 * MS)
        .lasting(100_000, 900_000)
        .untimed("main@5;find@2;hash@9", 50_000_000, 60 * MS)
        .with(Metric::PROBE, 150 * MS)
        .finish()
}

fn data(profile: &Profile, view: MakeView) -> Value {
    serde_json::from_str(&json_and_csv(profile, view)[0]).unwrap()
}

#[test]
fn estimates_are_marked_and_the_slowdown_has_a_remedy() {
    let views = [(SUMMARY, 80), (FUNCTIONS, 120), (TREE, 80)].map(|(view, width)| text(&shop(), view, width));
    assert_snapshot!(views.join("\n"), @r"
    app                                                                       exit 0
    wall 100 ms   user 100 ms   kernel 0 ms   1 thread on 1.0 of 2 cores

    Most Called Functions                     calls               mean
      hash                               50,000,000  100%        ~1 ns  app.c:9
      find                                    1,000   <1%      90.0 µs  app.c:2
      main                                        1   <1%       100 ms  app.c:5

    Functions With Most Individual Work     elapsed        application
      hash                                 ~60.0 ms  ~60%     ~60.0 ms  app.c:9
      find                                 ~30.0 ms  ~30%     ~30.0 ms  app.c:2
      main                                  10.0 ms   10%      10.0 ms  app.c:5

    Functions Taking Longest                elapsed              calls
      main                                   100 ms  100%            1  app.c:5
      find                                  90.0 ms   90%        1,000  app.c:2
      hash                                 ~60.0 ms  ~60%   50,000,000  app.c:9

    Hot path  main › find › hash ~60%
    Quality   50,001,001 calls; 12 functions probed. 1,001 calls were timed, and 90%
              of the time is estimated. Probe cost of 150 ms (3.0 ns a call on
              average) subtracted; it made the run at least 2.5 times as long.
              Application time is an estimate. ~ marks an estimate, where hot, short
              calls were counted but not timed.
    Note      Probes made the run at least 2.5 times as long, and 100% of that is
              due to hash. To count its time as its callers', add `--exclude hash`
              to the options.
    Faster    vesper record --method instrument --exclude hash -- /src/app
    Next      vesper report --view caller-callee --function hash

    Functions  50,001,001 calls, 100 ms elapsed in all threads

       own   total       calls  own time  total time   own app       min     mean      max  function  where
    ~60.0%  ~60.0%  50,000,000  ~60.0 ms    ~60.0 ms  ~60.0 ms              ~1 ns           hash      app.c:9
    ~30.0%   90.0%       1,000  ~30.0 ms     90.0 ms  ~30.0 ms  ~90.0 µs  90.0 µs  ~900 µs  find      app.c:2
     10.0%  100.0%           1   10.0 ms      100 ms   10.0 ms   ~100 ms   100 ms  ~100 ms  main      app.c:5

    ~ marks an estimate, where hot, short calls were counted but not timed, or a min or max that holds the probes of untimed
    callees.

    Call tree  50,001,001 calls, 100 ms elapsed in all threads

     total   elapsed       own       calls  function
    100.0%    100 ms         ·           ·  app
    100.0%    100 ms   10.0 ms           1  └ main  app.c:5
     90.0%   90.0 ms  ~30.0 ms       1,000    └ find  app.c:2
    ~60.0%  ~60.0 ms  ~60.0 ms  50,000,000      └ hash  app.c:9

    ~ marks an estimate, where hot, short calls were counted but not timed.
    ");
}

#[test]
fn every_view_of_functions_explains_its_marks_and_fits() {
    for view in ALL {
        let has_functions = with_report(&shop(), view, |report, _| {
            !matches!(report.view, View::Marks(_) | View::Processes(_) | View::Build(_))
        });
        assert_eq!(
            text(&shop(), view, 1_000).replace("\n          ", " ").contains("counted but not timed"),
            has_functions
        );
        assert_eq!(with_report(&shop(), view, |report, _| warnings(report)), [""; 0]);
        for width in [40, 60, 80] {
            let page = text(&shop(), view, width);
            assert!(page.lines().all(|line| line.width() <= width), "{page}");
        }
    }
}

#[test]
fn json_says_how_much_was_estimated() {
    let functions = data(&shop(), FUNCTIONS);
    let of = |object: &Value, names: &[&str]| Value::from_iter(names.iter().map(|name| object[name].clone()));
    assert_eq!(functions["run"]["timing"], "adaptive");
    assert_eq!(of(&functions["totals"], &["estimated_ns", "untimed_calls"]), json!([90 * MS, 50_000_000]));
    let quality = ["estimated_share", "probe_removed_ns", "slowdown", "probe_cost_ns", "timed_probe_cost_ns"];
    assert_eq!(of(&functions["quality"], &quality), json!([0.9, 150 * MS, 2.5, 3.0, 20.0]));
    let hash = &functions["rows"][0];
    let fields = ["untimed_calls", "estimated_exclusive_ns", "elapsed_max_ns"];
    assert_eq!(of(hash, &fields), json!([50_000_000, 60 * MS, null]));
    assert_has(
        &hash["estimated"].to_string(),
        &["elapsed_inclusive_ns", "elapsed_exclusive_ns", "elapsed_mean_ns"],
    );
}

#[test]
fn the_faster_command_keeps_the_selection_and_is_never_a_guess() {
    let faster = |change: fn(&mut vesper_profile::Run)| {
        let mut profile = shop();
        change(&mut profile.run);
        let quality = data(&profile, SUMMARY)["quality"].take();
        assert_has(&quality["caveats"].to_string(), &["add `--exclude hash`"]);
        quality["faster"].as_str().map(str::to_owned)
    };
    let selected = faster(|run| {
        run.command = vec!["./my app".into(), "$HOME".into()];
        run.instrumentation.as_mut().unwrap().selection = Some(ProbeSelection {
            include: vec!["Shop::*".into()],
            exclude: vec!["log".into()],
            include_small: true,
            modules: vec!["libz".into()],
        });
    });
    let expected = "vesper record --method instrument --include-small --module libz --include 'Shop::*' \
                    --exclude log --exclude hash -- './my app' '$HOME'";
    assert_eq!(selected.unwrap(), expected);
    assert_eq!(
        faster(|run| run.session = Some("shop".into())).unwrap(),
        "vesper instrument --undo /src/app && vesper instrument /src/app --exclude hash"
    );
    assert_eq!(faster(|run| run.instrumentation.as_mut().unwrap().selection = None), None);
    assert_eq!(faster(|run| run.was_switched = true), None);
}
