use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::sketch::MS;
use crate::{Bound, Build};

/// Each child of `make` has its command, its start and its end in milliseconds, and its CPU time.
fn make(children: &[(&str, u64, u64, u64)]) -> Profile {
    let spawn = |sketch: Sketch, (command, ..): &(&str, u64, u64, u64)| sketch.spawn(0, command);
    let mut profile = children.iter().fold(Sketch::launch("/usr/bin/make"), spawn).finish();
    for (process, &(_, start, end, cpu)) in profile.processes[1..].iter_mut().zip(children) {
        (process.start_ns, process.end_ns, process.cpu_ns) = (start * MS, Some(end * MS), Some(cpu * MS));
    }
    profile.run.duration_ns = children.iter().map(|child| child.2 * MS).max().unwrap_or(0);
    profile.processes[0].end_ns = Some(profile.run.duration_ns);
    profile
}

fn staged() -> Profile {
    make(&[
        ("/usr/bin/cc a.c", 0, 400, 400),
        ("/usr/bin/cc b.c", 0, 400, 400),
        ("/usr/bin/sleep", 400, 600, 0),
        ("/usr/bin/ld", 600, 900, 300),
    ])
}

fn idle(build: &Build) -> Vec<String> {
    let each = build.idle.iter().map(|it| {
        format!(
            "{}..{} {:.1} {}",
            it.during.start / MS,
            it.during.end / MS,
            it.busy_cores,
            it.process.unwrap().name
        )
    });
    each.collect()
}

fn programs(build: &Build) -> Vec<String> {
    let each = build.programs.iter();
    each.map(|it| format!("{} ×{} {}/{}", it.name, it.runs, it.cpu_ns.unwrap() / MS, it.wall_ns / MS))
        .collect()
}

#[test]
fn a_wait_and_a_serial_step_are_told_apart_and_blamed() {
    whole(&staged(), |selection| {
        let build = selection.build(None);
        assert_eq!(idle(&build), ["400..600 0.0 sleep", "600..900 1.0 ld"]);
        assert_eq!(programs(&build), ["cc ×2 800/800", "ld ×1 300/300", "make ×1 0/900", "sleep ×1 0/200"]);
        assert_eq!(build.rows[0].total_cpu_ns, 1100 * MS);
    });
}

#[test]
fn samples_tell_when_a_process_worked() {
    let profile = Sketch::launch("/src/app").samples("main", 300).spend(700, 0, 0).finish();
    assert_eq!(
        whole(&profile, |selection| idle(&selection.build(None))),
        ["300..1000 0.0 app", "0..300 1.0 app"]
    );
}

#[test]
fn no_core_counts_as_idle_while_an_unobserved_process_runs() {
    let mut profile = staged();
    profile.processes[3].unwatched = Some("it is set-uid".into());
    assert_eq!(whole(&profile, |selection| idle(&selection.build(None))), ["600..900 1.0 ld"]);
}

#[test]
fn a_time_filter_counts_only_its_part_of_each_program() {
    let sketch = Sketch::launch("/usr/bin/make").spend(1, 0, 0).spawn(0, "/usr/bin/cc");
    let profile =
        sketch.samples("x", 100).samples("x", 200).spawn(0, "/usr/bin/ld").samples("x", 50).finish();
    let filter = Filter { from: Some(Bound::Time(101 * MS)), ..Filter::default() };
    assert_eq!(
        filtered(&profile, filter, |it| programs(&it.build(None)))[..2],
        ["cc ×1 200/200", "ld ×1 50/50"]
    );
}

#[test]
fn the_summary_leads_with_a_build_or_a_long_script_but_not_with_the_users_program() {
    let leads =
        |sketch: Sketch| whole(&sketch.finish(), |it| it.summary(None, None).unwrap().build.is_some());
    let running = |root: &str, command: &str, times: usize| {
        (0..times).fold(Sketch::launch(root), |sketch, _| sketch.spawn(0, command).samples("x", 5))
    };
    assert!(leads(running("/usr/bin/make", "/usr/bin/cc", 2)));
    assert!(leads(running("/bin/sh", "/usr/bin/grep", 20)));
    assert!(leads(running("/usr/bin/make", "/src/app", 20)));
    assert!(!leads(running("/bin/sh", "/usr/bin/grep", 2)));
    assert!(!leads(running("/bin/sh", "/src/app", 20)));
    assert!(!leads(running("/src/app", "/usr/bin/cc", 20)));
    assert!(!leads(running("/usr/sbin/nginx", "/usr/sbin/nginx", 20)));
    assert!(!leads(running("/usr/bin/make run", "/usr/bin/cc", 20).spawn(0, "/src/app").samples("main", 1)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn the_load_holds_all_cpu_time_and_a_limit_leaves_a_tree(
        children in prop::collection::vec((0..2000u64, 0..500u64, 0..300u64, 0..20u32), 1..20),
        limit in 1..25usize,
    ) {
        let lives: Vec<_> = children.iter().map(|&(start, wall, cpu, _)| ("/usr/bin/cc", start, start + wall + 1, cpu)).collect();
        let mut profile = make(&lives);
        for (process, (.., parent)) in profile.processes[1..].iter_mut().zip(&children) {
            process.parent = Some(parent % process.id);
        }
        let analysis = Analysis::new(&profile);
        let build = analysis.select(&Filter::default(), None).unwrap().build(Some(limit));
        let cpu_ns: u64 = children.iter().map(|child| child.2 * MS).sum();
        let loaded_ns = build.load.iter().sum::<f64>() / build.load.len() as f64 * build.span.end as f64;
        prop_assert!((loaded_ns - cpu_ns as f64).abs() < 1000.0);
        prop_assert_eq!((build.cpu_ns, build.rows[0].total_cpu_ns), (cpu_ns, cpu_ns));
        prop_assert_eq!(build.rows.len() + build.omitted, profile.processes.len());
        for (index, row) in build.rows.iter().enumerate().skip(1) {
            let above = build.rows[..index].iter().rfind(|above| above.depth < row.depth).unwrap();
            prop_assert_eq!((Some(above.process.id), above.depth + 1), (row.process.parent, row.depth));
        }
    }
}
