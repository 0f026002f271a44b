use super::*;
use crate::sketch::MS;
use crate::{Bound, Error, Neighbours, TimeRange};

fn two_programs() -> Profile {
    let app = Sketch::launch("/src/app").samples("main", 10).thread("worker-1").samples("lookup", 20);
    app.spawn(0, "/usr/bin/gzip").samples("libz!deflate", 40).finish()
}

fn total(filter: Filter) -> Result<(u64, Option<TimeRange>), Error> {
    Analysis::new(&two_programs()).select(&filter, None).map(|selection| (selection.total(), selection.range))
}

fn named(processes: &[&str], threads: &[&str]) -> Filter {
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    Filter { processes: owned(processes), threads: owned(threads), ..Filter::default() }
}

fn between(from: u64, to: u64) -> Filter {
    Filter { from: Some(Bound::Time(from * MS)), to: Some(Bound::Time(to * MS)), ..Filter::default() }
}

#[test]
fn processes_and_threads_are_chosen_by_id_or_name() {
    let filters =
        [named(&["./app"], &[]), named(&["101"], &[]), named(&["app", "gz*"], &[]), named(&[], &["worker*"])];
    assert_eq!(filters.map(|filter| total(filter).unwrap().0), [30, 40, 70, 20]);
}

#[test]
fn a_name_that_matches_nothing_lists_the_nearest_first() {
    let error = total(named(&["gzpi"], &[])).unwrap_err();
    assert_eq!(error, Error::NoProcess { wanted: "gzpi".into(), known: vec!["gzip".into(), "app".into()] });
    assert!(matches!(total(named(&["gzip"], &["worker-1"])), Err(Error::NoThread { .. })));
}

#[test]
fn time_snaps_to_slices() {
    let range = |from, to| Some(TimeRange { from_ns: from * MS, to_ns: to * MS });
    assert_eq!(total(between(8, 33)), Ok((20, range(10, 30))));
    assert_eq!(total(between(33, 900)), Ok((40, range(30, 70))));
    assert_eq!(total(between(12, 13)), Ok((20, range(10, 30))));
    assert_eq!(total(between(5, 5)), Err(Error::EmptyRange { from_ns: 5 * MS, to_ns: 5 * MS }));
    assert_eq!(total(between(70, 80)), Err(Error::PastTheEnd { duration_ns: 70 * MS }));
}

#[test]
fn a_spec_without_samples_says_why() {
    let error = |filter, text| {
        filtered(&two_programs(), filter, |selection| {
            selection.lines(spec(text).as_ref()).unwrap_err().to_string()
        })
    };
    assert_eq!(
        error(Filter::default(), "lokup"),
        "no sampled function matches `lokup`. Did you mean lookup?"
    );
    assert!(error(named(&["gzip"], &[]), "lookup").contains("no samples in the chosen processes"));
    assert!(error(Filter { just_my_code: true, ..Filter::default() }, "deflate").contains("not your code"));
}

#[test]
fn just_my_code_can_keep_one_level_of_library_code_on_either_side() {
    let profile = app(&[("libc!start;libc!run;main;libc!sort;libc!merge;compare;libc!strcmp;libc!scan", 5)]);
    let path = |callers, callees| {
        let filter =
            Filter { just_my_code: true, neighbours: Neighbours { callers, callees }, ..Filter::default() };
        filtered(&profile, filter, |selection| {
            let rows = selection.call_tree(Default::default()).unwrap().rows;
            assert_eq!(rows[rows.len() - 1].row.figures.exclusive, [5]);
            rows.iter().map(|node| &*node.row.function.name).collect::<Vec<_>>().join(" ")
        })
    };
    assert_eq!(path(false, false), "app main compare");
    assert_eq!(path(true, false), "app run main merge compare");
    assert_eq!(path(false, true), "app main sort compare strcmp");
    assert_eq!(path(true, true), "app run main sort merge compare strcmp");
}

#[test]
fn the_metric_chooses_the_order() {
    let mut sketch = Sketch::launch("/src/app").samples("main;rare", 1).samples("main;often", 5);
    sketch.update.run.as_mut().unwrap().metrics.insert(0, vesper_profile::Metric::count("events"));
    for (slice, events) in sketch.update.slices.iter_mut().zip([900, 50]) {
        slice.columns.insert(0, vesper_profile::Column { values: vec![events] });
    }
    let profile = sketch.finish();
    let analysis = Analysis::new(&profile);
    let first = |metric| {
        analysis
            .select(&Filter::default(), metric)
            .map(|selection| selection.all_functions()[0].function.name.to_string())
    };
    assert_eq!(
        [None, Some("samples"), Some("inclusive_events")].map(|metric| first(metric).unwrap()),
        ["rare", "often", "main"]
    );
    assert!(matches!(first(Some("calls")), Err(Error::NoMetric { .. })));
}
