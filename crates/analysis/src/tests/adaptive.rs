//! Runs in which hot, short calls were only counted.

use vesper_profile::{Metric, Profile, Timing};

use super::*;
use crate::sketch::MS;
use crate::{Bound, CallFigure, Caveat, Extent, Figures, Source, TreeOptions};

fn adaptive() -> Sketch {
    Sketch::launch("/src/app").instrumented(Timing::Adaptive, &[])
}

fn shop() -> Profile {
    let main = adaptive().calls("main", 1, 100).lasting(1_000, 1_000);
    let find = main.calls("main;find", 2, 300).with(Metric::ESTIMATED, 300).lasting(700, 900);
    find.untimed("main;find;hash", 100, 600).with(Metric::UNTIMED, 90).lasting(5, 9).finish()
}

/// Which elapsed times are estimates.
fn marks(selection: &Selection, figures: &Figures) -> String {
    let sum = |extent| Source::Sum { metric: 0, extent };
    let sources = [
        ("own", sum(Extent::Exclusive)),
        ("total", sum(Extent::Inclusive)),
        ("mean", Source::Calls(CallFigure::Mean)),
        ("max", Source::Calls(CallFigure::Max)),
    ];
    let is_marked = |of: Source| of.value(figures).is_some() && of.doubt(figures, selection.probed).is_some();
    sources.iter().filter(|(_, of)| is_marked(*of)).map(|(name, _)| *name).collect::<Vec<_>>().join(" ")
}

fn function(selection: &Selection, name: &str) -> Figures {
    selection.functions(spec(name).as_ref()).unwrap().remove(0).figures
}

fn tree(selection: &Selection, options: TreeOptions) -> Vec<String> {
    let rows = selection.call_tree(options).unwrap().rows;
    rows.iter()
        .map(|node| format!("{}: {}", node.row.function.name, marks(selection, &node.row.figures)))
        .collect()
}

#[test]
fn a_total_is_an_estimate_only_where_the_rows_own_calls_were_untimed() {
    whole(&shop(), |selection| {
        let expected = ["app: ", "main: max", "find: own max", "hash: own total mean"];
        assert_eq!(tree(selection, TreeOptions::default()), expected);
        assert_eq!(marks(selection, &selection.modules()[0].figures), "own mean");
        assert_eq!(marks(selection, &selection.processes()[0].figures), "");
        let callers = selection.caller_callee(spec("hash").as_ref(), None).unwrap().rows;
        assert_eq!(marks(selection, &callers[0].row.figures), "own total mean");
        let inverted = tree(selection, TreeOptions { invert: true, ..TreeOptions::default() });
        assert_eq!(inverted[4..], ["find: own total max", "main: total max", "main: max"]);
    });
}

#[test]
fn extremes_are_unknown_for_untimed_calls_and_hold_the_mean_above_them() {
    whole(&shop(), |selection| {
        let per_call = |name| {
            [CallFigure::Min, CallFigure::Mean, CallFigure::Max]
                .map(|of| function(selection, name).calls.get(of))
        };
        assert_eq!(per_call("hash"), [None, Some(6), None]);
        assert_eq!(per_call("find"), [450, 450, 900].map(Some));
    });
}

#[test]
fn a_timed_outermost_call_gives_a_recursion_its_total() {
    let outer = adaptive().calls("fib", 1, 10).with(Metric::ESTIMATED, 10).lasting(90, 90);
    whole(&outer.untimed("fib;fib", 2, 20).untimed("fib;fib;fib", 4, 40).finish(), |selection| {
        assert_eq!(marks(selection, &function(selection, "fib")), "own mean");
        let folded = TreeOptions { fold: Some(1.0), ..TreeOptions::default() };
        assert_eq!(tree(selection, folded), ["app: ", "fib: own mean"]);
        let inverted = TreeOptions { invert: true, root: spec("fib"), ..TreeOptions::default() };
        assert_eq!(tree(selection, inverted), ["fib: own mean"]);
    });
}

#[test]
fn a_time_filter_that_parts_time_from_calls_keeps_the_mark() {
    let early = adaptive().calls("main", 1, 100).untimed("main;hash", 50, 100).next_slice();
    let profile = early.untimed("main", 0, 100).untimed("main;hash", 0, 100).finish();
    filtered(&profile, Filter { from: Some(Bound::Time(100 * MS)), ..Filter::default() }, |selection| {
        assert_eq!(tree(selection, TreeOptions::default()), ["app: ", "main: own", "hash: own total"]);
    });
}

#[test]
fn the_slowdown_counts_sleep_but_not_threads_that_wait_beside_the_work() {
    let work = |sketch: Sketch| sketch.untimed("work", 1_000, 20 * MS).with(Metric::PROBE, 60 * MS);
    let wait = |sketch: Sketch, ms| sketch.calls("libc!wait", 1, ms * MS).with(Metric::APPLICATION, 0);
    let slowdown = |sketch: Sketch| {
        let mut profile = sketch.finish();
        profile.threads.iter_mut().for_each(|thread| thread.start_ns = 0);
        whole(&profile, |selection| selection.slowdown())
    };
    assert_eq!(slowdown(work(adaptive())), Some(4.0));
    assert_eq!(slowdown(wait(wait(work(adaptive()).thread("a"), 80).thread("b"), 80)), Some(4.0));
    assert_eq!(slowdown(work(work(adaptive()).thread("twin"))), Some(4.0));
    assert_eq!(slowdown(wait(work(adaptive()), 100)), Some(1.5));
}

#[test]
fn the_functions_to_exclude_are_those_whose_calls_cost_most() {
    let caveats = |sketch: Sketch| whole(&sketch.finish(), |selection| selection.caveats(None));
    let main = |own_ms| adaptive().calls("main", 1, own_ms * MS).with(Metric::PROBE, 100 * MS);
    let callees = |sketch: Sketch| {
        let timed = sketch.calls("main;timed", 2_000_000, MS);
        timed.untimed("main;hot", 50_000_000, MS).untimed("main;warm", 10_000_000, MS)
    };
    let found = caveats(callees(main(10)));
    assert!(matches!(&found[..], [Caveat::Slowed { specs, .. }] if specs == &["hot", "timed"]), "{found:?}");
    assert_eq!(caveats(callees(main(200))), []);
    let spread = (0..40).fold(main(10), |sketch, nth| sketch.untimed(&format!("main;f{nth}"), 1_000, 1));
    assert_eq!(caveats(spread), [Caveat::Slowed { specs: vec![], files: vec![], probe_ns: 0 }]);
}
