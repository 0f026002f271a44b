use proptest::prelude::*;
use vesper_profile::{Opened, Profile, Timing};

use crate::sketch::{MS, Sketch};
use crate::*;

fn opened(runs: Vec<Profile>) -> Opened {
    Opened { profile: Profile::of_runs(runs).unwrap(), damage: None }
}

fn counted(command: &str, stacks: &[(&str, u64)]) -> Opened {
    let sketch = Sketch::launch(command).instrumented(Timing::Counts, &[]);
    opened(vec![stacks.iter().fold(sketch, |sketch, (stack, calls)| sketch.calls(stack, *calls, 0)).finish()])
}

fn timed(ms: &[u64]) -> Opened {
    let run =
        |ms: &u64| Sketch::launch("/src/app").instrumented(Timing::Exact, &[]).calls("main;f", 1, ms * MS);
    opened(ms.iter().map(|ms| run(ms).finish()).collect())
}

/// Each row as `name base→new`, in the order of the names.
fn rows(base: &Opened, new: &Opened, view: DiffView) -> Vec<String> {
    let [base, new] = [base, new].map(|opened| Recording::new(String::new(), opened));
    let comparison = Comparison::new(vec![&base], vec![&new], &Filter::default()).unwrap();
    let diff = comparison.diff(&DiffOptions { view, ..DiffOptions::default() }).unwrap();
    let text =
        |row: &DiffRow| format!("{} {}→{}", row.name, row.amount.base.unwrap(), row.amount.new.unwrap());
    let mut rows: Vec<String> = diff.rows.iter().map(text).collect();
    rows.sort();
    rows
}

fn standings(metric: &str, percent: f64, base: &[Opened], new: &[Opened]) -> Vec<Option<Standing>> {
    let (function, max_increase) = ("f".parse().ok(), Some(Increase::Percent(percent)));
    let budgets = [Budget { function, metric: metric.into(), max_increase, max: None, line: 1 }];
    let [base, new] =
        [base, new].map(|all| Vec::from_iter(all.iter().map(|it| Recording::new(String::new(), it))));
    check(&budgets, &new, &base).iter().map(Verdict::standing).collect()
}

#[test]
fn functions_are_followed_through_suffixes_parameters_and_modules() {
    let base = [("f.isra.0", 1), ("g(int)", 2), ("libz.so.1!h", 3), ("moved", 4), ("f.isra.0;f.part.1", 5)];
    let new = [("f.constprop.2", 10), ("g(long)", 20), ("libz.so.2!h", 30), ("libx.so!moved", 40)];
    let (base, new) = (counted("/src/app", &base), counted("/src/app", &new));
    assert_eq!(rows(&base, &new, DiffView::Functions), ["f 6→10", "g(long) 2→20", "h 3→30", "moved 4→40"]);
    assert_eq!(rows(&base, &new, DiffView::CallTree)[1], "f 6→10");
    assert!(rows(&base, &new, DiffView::Modules).contains(&"libz.so.2 3→30".to_owned()));
}

#[test]
fn closures_are_paired_in_order_or_else_added_up() {
    let base = counted("/src/app", &[("f::{closure#0}", 1), ("f::{closure#1}", 2)]);
    let shifted = counted("/src/app", &[("f::{closure#2}", 1), ("f::{closure#3}", 2)]);
    assert_eq!(rows(&base, &shifted, DiffView::Functions), ["f::{closure#2} 1→1", "f::{closure#3} 2→2"]);
    let fewer = counted("/src/app", &[("f::{closure#0}", 2)]);
    assert_eq!(rows(&base, &fewer, DiffView::Functions), ["f::{closure#*} 3→2"]);
}

#[test]
fn namesakes_are_told_apart_by_their_files_wherever_the_build_lies() {
    let build = |folder: &str, calls: [u64; 2]| {
        let mut opened = counted("/src/app", &[("init.part.0", calls[0]), ("init.part.1", calls[1])]);
        let symbols = &mut opened.profile.symbols;
        symbols.files = ["net", "disk"].map(|part| format!("{folder}/{part}/setup.c")).into();
        symbols.functions.iter_mut().zip(0..).for_each(|(function, file)| function.file = Some(file));
        opened
    };
    assert_eq!(
        rows(&build("/a", [1, 2]), &build("/b/c", [1, 5]), DiffView::Functions),
        ["init 1→1", "init 2→5"]
    );
}

#[test]
fn lines_move_with_their_function() {
    let build = |first: &str, second: &str| {
        opened(vec![Sketch::launch("/src/app").samples(first, 5).samples(second, 7).finish()])
    };
    assert_eq!(rows(&build("f@10", "f@12"), &build("f@30", "f@32"), DiffView::Lines), ["f 5→5", "f 7→7"]);
}

#[test]
fn a_budget_on_time_goes_by_the_spread() {
    let judge =
        |base: &[u64], new: &[u64]| standings("elapsed_inclusive_ns", 5.0, &[timed(base)], &[timed(new)])[0];
    let usual = [980, 1000, 1020, 990, 1010];
    assert_eq!(judge(&usual, &usual), Some(Standing::Kept));
    assert_eq!(judge(&usual, &usual.map(|ms| ms + 70)), Some(Standing::Unresolved));
    assert_eq!(judge(&usual, &usual.map(|ms| ms + 100)), Some(Standing::Broken));
    assert_eq!(judge(&usual, &[500, 1500, 700, 1300, 1000]), None);
    assert_eq!(judge(&[1000], &[1100]), None);
    assert_eq!(judge(&[1000], &[1400]), Some(Standing::Broken));
}

#[test]
fn each_workload_has_its_own_baseline() {
    let run = |command, calls| counted(command, &[("main;f", calls)]);
    let base = [run("/old/app export", 900), run("/old/app import", 100)];
    let new = [run("/new/app import", 110), run("/new/app export", 900), run("/new/app audit", 1)];
    assert_eq!(standings("calls", 5.0, &base, &new), [Some(Standing::Broken), Some(Standing::Kept), None]);
}

#[test]
fn runs_cannot_hide_a_rise_from_one_another() {
    let run = |calls, build: u8| {
        let mut opened = counted("/src/app", &[("main;f", calls)]);
        opened.profile.modules.iter_mut().for_each(|module| module.build_id = vec![build]);
        opened
    };
    assert_eq!(standings("calls", 5.0, &[run(1000, 1)], &[run(1000, 1), run(1100, 2)]), [None]);
    assert_eq!(
        standings("calls", 5.0, &[run(1000, 1)], &[run(1000, 2), run(1000, 2)]),
        [Some(Standing::Kept)]
    );

    let budgets =
        [Budget { function: None, metric: "calls".into(), max_increase: None, max: Some(1000), line: 1 }];
    let runs = [run(1000, 1), run(1100, 1)];
    let runs = runs.each_ref().map(|it| Recording::new(String::new(), it));
    assert_eq!(check(&budgets, &runs, &[])[0].standing(), Some(Standing::Broken));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn the_rows_of_every_view_add_up_to_each_sides_total(
        sides in prop::array::uniform2(prop::collection::vec(
            (r"((libz\.so\.[12]!)?(f|g\(int\)|g\(\)|c::\{closure#[0-2]\}|app\+0x[12])(\.part\.[01])?;){0,3}f", 1..50u64),
            1..8,
        ))
    ) {
        let [base, new] = sides.each_ref().map(|stacks| {
            let sketch = stacks.iter().fold(Sketch::launch("/src/app"), |it, (stack, count)| it.samples(stack, *count));
            opened(vec![sketch.finish()])
        });
        let totals = sides.map(|stacks| stacks.iter().map(|(_, count)| count).sum::<u64>());
        for view in DiffView::ALL.into_iter().filter(|&view| !matches!(view, DiffView::Allocations | DiffView::Resources)) {
            let rows = rows(&base, &new, view);
            let figure = |row: &String, side| row.rsplit(' ').next().unwrap().split('→').nth(side).unwrap().parse::<u64>().unwrap();
            prop_assert_eq!([0, 1].map(|side| rows.iter().map(|row| figure(row, side)).sum::<u64>()), totals);
        }
    }
}
