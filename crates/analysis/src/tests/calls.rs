//! Instrumented runs.

use std::collections::HashMap;

use proptest::prelude::*;
use vesper_profile::{Metric, Timing};

use super::*;
use crate::{CallFigure, Caveat, Error, Extent, Figures, Source, TreeOptions, View};

fn timed() -> Sketch {
    Sketch::launch("/src/app").instrumented(Timing::Exact, &[])
}

/// The count, then the shortest, mean and longest call.
fn per_call(figures: &Figures) -> [Option<u64>; 4] {
    [CallFigure::Count, CallFigure::Min, CallFigure::Mean, CallFigure::Max].map(|of| figures.calls.get(of))
}

fn figures_of(selection: &Selection, name: &str) -> Figures {
    selection.functions(spec(name).as_ref()).unwrap().remove(0).figures
}

fn tree_calls(selection: &Selection, options: TreeOptions) -> String {
    let rows = selection.call_tree(options).unwrap().rows;
    let each = rows
        .iter()
        .map(|node| format!("{}:{} {}", node.depth, node.row.function.name, node.row.figures.calls.count));
    each.collect::<Vec<_>>().join(", ")
}

fn sorting(timing: Timing) -> Profile {
    (Sketch::launch("/src/app").instrumented(timing, &[]))
        .calls("main", 1, 10)
        .calls("main;sort", 2, 10)
        .calls("main;sort;libc!qsort", 2, 500)
        .calls("main;sort;libc!qsort;compare", 90, 900)
        .calls("main;compare", 5, 50)
        .finish()
}

#[test]
fn a_row_has_its_own_entries_however_the_tree_is_turned() {
    for timing in [Timing::Exact, Timing::Counts] {
        let usual = TreeOptions::default;
        whole(&sorting(timing), |selection| {
            assert_eq!(
                tree_calls(selection, usual()),
                "0:app 0, 1:main 1, 2:sort 2, 3:qsort 2, 4:compare 90, 2:compare 5"
            );
            let folded = TreeOptions { fold: Some(100.0), trim: Some(10.0), ..usual() };
            assert_eq!(tree_calls(selection, folded), "0:app 0, 1:main 1, 2:sort 2, 3:compare 90");
            assert_eq!(
                tree_calls(selection, TreeOptions { root: spec("compare"), ..usual() }),
                "0:compare 95"
            );
            let inverted = TreeOptions { root: spec("compare"), invert: true, ..usual() };
            assert_eq!(
                tree_calls(selection, inverted),
                "0:compare 95, 1:qsort 90, 2:sort 90, 3:main 90, 1:main 5"
            );
            let edges = selection.caller_callee(spec("qsort").as_ref(), None).unwrap().rows;
            assert_eq!(Vec::from_iter(edges.iter().map(|edge| edge.row.figures.calls.count)), [2, 2, 90]);
            assert_eq!(Vec::from_iter(selection.modules().iter().map(|of| of.figures.calls.count)), [98, 2]);
        });
        filtered(&sorting(timing), Filter { just_my_code: true, ..Filter::default() }, |selection| {
            assert_eq!(
                tree_calls(selection, usual()),
                "0:app 0, 1:main 1, 2:sort 2, 3:compare 90, 2:compare 5"
            );
        });
    }
}

#[test]
fn a_folded_recursion_has_the_calls_of_all_its_levels() {
    let folded = |sketch: Sketch| {
        let options = TreeOptions { fold: Some(1.0), ..TreeOptions::default() };
        whole(&sketch.finish(), |selection| tree_calls(selection, options))
    };
    let fib = timed().calls("main", 1, 0).calls("main;fib", 1, 50).calls("main;fib;fib", 2, 50);
    assert_eq!(folded(fib), "0:app 0, 1:main 1, 2:fib 3");
    let mutual = timed().calls("odd", 1, 0).calls("odd;even", 1, 50).calls("odd;even;odd", 2, 50);
    assert_eq!(folded(mutual.calls("odd;even;odd;even", 2, 50)), "0:app 0, 1:odd 3");
}

#[test]
fn lists_go_by_any_field() {
    let first = |timing, metric| {
        let profile = sorting(timing);
        let analysis = Analysis::new(&profile);
        Ok(analysis.select(&Filter::default(), Some(metric))?.functions(None)?[0].function.name.to_string())
    };
    for (metric, name) in [
        ("calls", "compare"),
        ("inclusive_calls", "main"),
        ("elapsed_mean_ns", "main"),
        ("application", "compare"),
    ] {
        assert_eq!(first(Timing::Exact, metric).as_deref(), Ok(name), "{metric}");
    }
    let wanted = "elapsed_max_ns".to_owned();
    assert_eq!(first(Timing::Counts, "elapsed_max_ns"), Err(Error::Unmeasured { wanted, is_timed: false }));
}

#[test]
fn a_call_that_a_fork_inherits_does_not_lengthen_the_mean() {
    let parent = timed().calls("main", 1, 100).lasting(130, 130).calls("main;work", 2, 30).lasting(10, 20);
    let child = parent.spawn(0, "/src/app").calls("main", 0, 700).calls("main;work", 1, 60).lasting(60, 60);
    whole(&child.finish(), |selection| {
        assert_eq!(figures_of(selection, "main").inclusive[0], 890);
        assert_eq!(per_call(&figures_of(selection, "main")), [1, 130, 130, 130].map(Some));
        assert_eq!(per_call(&figures_of(selection, "work")), [3, 10, 30, 60].map(Some));
    });
}

#[test]
fn a_time_filter_leaves_no_extremes_and_no_mean_without_calls() {
    let early = timed().calls("main", 1, 100).lasting(900, 900);
    let profile =
        early.next_slice().calls("main", 0, 500).calls("main;work", 3, 300).lasting(50, 150).finish();
    filtered(
        &profile,
        Filter { from: Some(crate::Bound::Time(100_000_000)), ..Filter::default() },
        |selection| {
            assert_eq!(per_call(&figures_of(selection, "main")), [Some(0), None, None, None]);
            assert_eq!(per_call(&figures_of(selection, "work")), [Some(3), None, Some(100), None]);
        },
    );
}

#[test]
fn calls_without_a_place_keep_their_count_and_lose_their_total() {
    let placed = timed().calls("main", 1, 100).lasting(1_000, 1_000).calls("main;a", 2, 200).lasting(90, 110);
    let profile = placed.calls("[more call paths];a", 3, 300).calls("[more call paths];b", 4, 400).finish();
    let inclusive = Source::Sum { metric: 0, extent: Extent::Inclusive };
    for just_my_code in [false, true] {
        filtered(&profile, Filter { just_my_code, ..Filter::default() }, |selection| {
            let [main, a, b] = ["main", "a", "b"].map(|name| figures_of(selection, name));
            assert_eq!([&main, &a, &b].map(|figures| inclusive.value(figures)), [Some(300), Some(500), None]);
            assert!(inclusive.doubt(&main, selection.probed).is_some());
            assert_eq!(per_call(&main), [1, 1_000, 1_000, 1_000].map(Some));
            assert_eq!((per_call(&a), b.exclusive[0]), ([Some(5), None, None, None], 400));
            assert_eq!(selection.caveats(None), [Caveat::MorePaths { calls: 7 }]);
        });
    }
}

#[test]
fn the_callee_is_blamed_for_probes_that_outweigh_its_caller() {
    let main = timed().calls("main", 1, 1_000).with(Metric::PROBE, 9_000_000);
    let profile = main.calls("main;tiny", 900_000, 2_000).with(Metric::PROBE, 9_000_000).finish();
    let caveats = whole(&profile, |selection| selection.report(View::Modules(vec![]), None).trust.caveats);
    assert_eq!(caveats, [Caveat::CostlyProbes { specs: vec!["tiny".into()], calls: 900_000 }]);
}

#[test]
fn preemption_does_not_hide_the_probes_and_a_sleep_is_not_blamed_on_them() {
    let row = |sketch: Sketch, stack, elapsed| {
        sketch.calls(stack, 900_000, elapsed).with(Metric::APPLICATION, 1_000).with(Metric::PROBE, 9_000_000)
    };
    let sketch = row(row(timed(), "preempted", 300_000_000), "sleeps", 900_000_000);
    let caveats = whole(&row(sketch, "libc!imported", 1_000).finish(), |selection| selection.caveats(None));
    assert_eq!(caveats, [Caveat::CostlyProbes { specs: vec!["preempted".into()], calls: 900_000 }]);
}

#[test]
fn idle_threads_and_a_runtimes_start_stay_out_of_the_lists() {
    let mut sketch = timed().calls("libc!start", 1, 1).calls("libc!start;main", 1, 100).calls(
        "libc!start;main;work",
        5,
        900,
    );
    for _ in 0..40 {
        sketch = sketch.thread("pool").calls("idle", 1, 0).calls("idle;libc!pthread_cond_wait", 1, 1_000);
    }
    whole(&sketch.finish(), |selection| {
        let summary = selection.summary(None, None).unwrap();
        let names = |rows: &[Row]| Vec::from_iter(rows.iter().map(|row| row.function.name.to_string()));
        let lists = summary.rankings.unwrap();
        assert_eq!([names(&lists.most_work), names(&lists.longest)], [["work", "main"], ["main", "work"]]);
        assert_eq!(names(&summary.hot_path.path), ["app", "start", "main", "work"]);
        assert_eq!(selection.caller_callee(None, None).unwrap().rows[1].row.function.name, "work");
    });
}

/// Plays a run: each step enters a function or, with `None`, returns, and then spends some time. Gives the
/// profile, and the duration of every call of each function.
fn played(steps: &[(Option<&'static str>, u64)]) -> (Profile, HashMap<&'static str, Vec<u64>>) {
    let (mut sketch, mut durations) = (timed(), HashMap::<_, Vec<u64>>::new());
    // Each open call's function, start and own time.
    let mut stack: Vec<(&str, u64, u64)> = Vec::new();
    let mut now = 0;
    for &(entered, spent) in steps.iter().chain(&vec![(None, 0); steps.len()]) {
        let path = Vec::from_iter(stack.iter().map(|call| call.0)).join(";");
        if let Some(function) = entered {
            stack.push((function, now, 0));
        } else if let Some((function, start, own)) = stack.pop() {
            sketch = sketch.calls(&path, 1, own).lasting(now - start, now - start);
            durations.entry(function.trim_start_matches("libc!")).or_default().push(now - start);
        }
        now += spent;
        stack.last_mut().into_iter().for_each(|call| call.2 += spent);
    }
    (sketch.finish(), durations)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_view_agrees_with_the_calls_that_were_made(
        steps in prop::collection::vec((prop::option::weighted(0.55, prop::sample::select(vec!["a", "b", "c", "libc!d"])), 0..1000u64), 1..60),
        just_my_code: bool,
    ) {
        let (profile, mut durations) = played(&steps);
        durations.retain(|&name, _| name != "d" || !just_my_code);
        let count: usize = durations.values().map(Vec::len).sum();
        filtered(&profile, Filter { just_my_code, ..Filter::default() }, |selection| {
            for (name, all) in &durations {
                let (count, sum) = (all.len() as u64, all.iter().sum::<u64>());
                let expected = [Some(count), all.iter().copied().min(), Some(sum / count), all.iter().copied().max()];
                assert_eq!(per_call(&figures_of(selection, name)), expected, "{name}");
                let edges = selection.caller_callee(spec(name).as_ref(), None).unwrap().rows;
                let callers = edges.iter().filter(|edge| edge.role == crate::Role::Caller);
                assert_eq!(callers.map(|edge| edge.row.figures.calls.count).sum::<u64>(), count);
            }
            let tree = |invert| selection.call_tree(TreeOptions { invert, ..TreeOptions::default() }).unwrap().rows;
            let views: [Vec<Figures>; 5] = [
                tree(false).into_iter().map(|node| node.row.figures).collect(),
                tree(true).into_iter().filter(|node| node.depth == 1).map(|node| node.row.figures).collect(),
                selection.modules().into_iter().map(|module| module.figures).collect(),
                selection.lines(None).unwrap().into_iter().map(|line| line.row.figures).collect(),
                selection.instructions(None).unwrap().into_iter().map(|at| at.row.figures).collect(),
            ];
            for rows in views {
                assert_eq!(rows.iter().map(|figures| figures.calls.count).sum::<u64>(), count as u64);
                assert!(rows.iter().all(|figures| per_call(figures)[1..].is_sorted()));
            }
        });
    }
}
