use vesper_profile::{Timing, Usage};

use super::*;

fn marked() -> Profile {
    let used = |ms: u64| Usage {
        cpu_ns: Some(ms * 1_000_000),
        resident_bytes: Some(ms * 10_000),
        context_switches: Some(ms * 5),
        read_bytes: Some(ms),
        written_bytes: None,
    };
    let off = Sketch::launch("/src/app").join("/src/app").join("/src/app").mark(1, "=warm");
    let on = off.samples("main@5;find@2", 500).automatic_mark(used(250)).mark(2, "").samples("main@5", 500);
    let mut sketch = on.automatic_mark(used(1_000)).mark(1, "again").in_session("shop").switched();
    sketch.update.marks[4].cuts = false;
    sketch.finish()
}

#[test]
fn the_summary_of_a_session() {
    assert_snapshot!(text(&marked(), SUMMARY, 90), @r#"
    app, in session shop
    on or off: wall 1.00 s   user 1.00 s   kernel 0 ms   1 thread on 1.0 of 2 cores

    Your code, with the library time it caused
      own  total    time
      50%   100%  500 ms  main  app.c:5
      50%    50%  500 ms  find  app.c:2

    Hot path  main › find 50%
    No data   app ×2, switched off or idle throughout; see `--view processes`
    Marks     mark:1#1 "=warm" at 0.000 s, mark:2 at 0.500 s, mark:1#2 "again" at 1.000 s
              vesper report --from 'mark:1#1' --to mark:2
    Quality   1,000 samples (±3 points) while switched on, none lost, all stacks whole
    Next      vesper report --view lines --function main
    "#);
}

#[test]
fn the_marks_view() {
    assert_snapshot!(text(&marked(), MARKS, 90), @r#"
    Marks  5 marks

        time  mark       pid   CPU  resident  switches   read  text
     0.000 s  mark:1#1   102                                   =warm
     0.500 s  automatic        50%    2.5 MB     1,250  250 B
     0.500 s  mark:2     102
     1.000 s  automatic       150%   10.0 MB     3,750  750 B
    ~1.000 s  mark:1#2   102                                   again

    CPU (100% is one core), context switches and I/O are of all targets, since the last row
    that has them. ~ is a mark that did not cut the profile: a range moves from it to the
    nearest edge of a slice. --from and --to take the names in the mark column.
    "#);
    assert_snapshot!(json_and_csv(&marked(), MARKS)[1], @r#"
    id,text,time_ns,occurrence,cuts,pid,interval_ns,cpu_ns,resident_bytes,context_switches,read_bytes,written_bytes
    1,'=warm,0,1,true,102,,,,,,
    ,,500000000,,false,,500000000,250000000,2500000,1250,250,
    2,,500000000,1,true,102,,,,,,
    ,,1000000000,,false,,500000000,750000000,10000000,3750,750,
    1,again,1000000000,2,false,102,,,,,,
    "#);
}

#[test]
fn a_function_that_was_running_already_is_explained() {
    let sketch = Sketch::launch("/src/app").instrumented(Timing::Exact, &[]).in_session("shop").switched();
    let profile = sketch.calls("main", 0, 5_000).finish();
    for view in [SUMMARY, FUNCTIONS, TREE] {
        let text = text(&profile, view, 300).split_whitespace().collect::<Vec<_>>().join(" ");
        assert_has(&text, &["main", "0 calls", "while switched on", "with no calls was entered before"]);
        assert_eq!(with_report(&profile, view, |report, _| warnings(report)), Vec::<String>::new());
    }
}

#[test]
fn every_view_of_an_empty_profile_gives_the_reason_and_no_other_advice() {
    let app = || Sketch::launch("/src/app").spend(900, 900, 0);
    let probed = || app().instrumented(Timing::Exact, &[]);
    let sessions = [app(), probed()].map(|sketch| sketch.in_session("shop").without_processes());
    for mut sketch in sessions.into_iter().chain([app().switched(), probed().switched()]) {
        sketch.update.slices.clear();
        sketch.update.quality =
            Some(Quality { notices: vec![Notice::warning("It was off.")], ..Quality::default() });
        let profile = sketch.finish();
        for view in ALL {
            let told = text(&profile, view, 100)
                + &with_report(&profile, view, |report, _| warnings(report)).concat();
            assert_has(&told, &["It was off."]);
            assert!(!told.contains("--"), "{told}");
            assert_has(&json_and_csv(&profile, view)[0], &["It was off."]);
        }
        assert_eq!(with_report(&profile, SUMMARY, |report, _| why_empty(report))[0], "It was off.");
    }
}
