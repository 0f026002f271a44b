use vesper_profile::{Mark, Usage};

use super::*;
use crate::sketch::MS;
use crate::{Bound, Caveat, Error, MarkName};

/// Each stretch has a power of two of samples, so a total says which are in it.
fn laps() -> Profile {
    let first = Sketch::launch("/src/app").samples("a", 1).mark(2, "early").samples("b", 2).mark(1, "go");
    let second = first.samples("c", 4).mark(2, "lap").samples("d", 8).mark(1, "go").samples("e", 16);
    let mut sketch = second.mark(2, "lap").samples("f", 32);
    sketch.update.marks.push(Mark { id: Some(7), time_ns: 40 * MS, ..Mark::default() });
    sketch.update.marks.reverse();
    sketch.finish()
}

fn between(from: &str, to: &str) -> Filter {
    let bound = |text| MarkName::parse(text).map(Bound::Mark);
    Filter { from: bound(from), to: bound(to), ..Filter::default() }
}

fn total(from: &str, to: &str) -> Result<u64, Error> {
    Analysis::new(&laps()).select(&between(from, to), None).map(|selection| selection.total())
}

#[test]
fn a_range_ends_at_the_first_such_mark_after_its_start() {
    assert_eq!(total("mark:1", "mark:2"), Ok(4));
    assert_eq!(total("mark:1#2", "mark:2"), Ok(16));
    assert_eq!(total("mark:1", "mark:1"), Ok(4 + 8));
    assert_eq!(total("mark:1", "mark:2#3"), Ok(4 + 8 + 16));
    assert_eq!(total("", "mark:2"), Ok(1));
    assert_eq!(total("mark:2#3", ""), Ok(32));
}

#[test]
fn a_missing_mark_lists_those_that_exist() {
    let error = |from, to| total(from, to).unwrap_err().to_string();
    let known = "mark:1 (2 times, from 0.003 s), mark:2 (3 times, from 0.001 s), mark:7 (at 0.040 s).";
    assert!(error("mark:3", "").contains(&format!("no mark:3. It has {known}")));
    assert!(error("mark:1#3", "").contains("no mark:1#3."));
    assert!(
        error("mark:2#3", "mark:1").starts_with("no mark:1 comes after the start of the range, at 0.031 s")
    );
    assert_eq!(total("mark:1", "mark:2#1"), Err(Error::EmptyRange { from_ns: 3 * MS, to_ns: MS }));
    for text in ["mark:", "mark:-1", "mark:1#0", "mark:1#", "mark:go", "mark:4294967296"] {
        assert_eq!(MarkName::parse(text), None, "{text}");
    }
}

#[test]
fn only_a_mark_that_did_not_cut_is_said_to_move() {
    let snaps = |from, to| {
        let mut caveats = filtered(&laps(), between(from, to), |selection| selection.caveats(None));
        caveats.retain(|caveat| matches!(caveat, Caveat::MarkSnapped { .. }));
        caveats
    };
    assert_eq!(snaps("mark:1", "mark:2"), []);
    let mark = MarkName { id: 7, occurrence: None };
    assert_eq!(snaps("mark:1", "mark:7"), [Caveat::MarkSnapped { mark, time_ns: 40 * MS, used_ns: 31 * MS }]);
}

#[test]
fn the_view_keeps_the_marks_at_its_bounds_and_their_numbers() {
    let names = filtered(&laps(), between("mark:1#2", "mark:7"), |selection| {
        selection.marks(None).rows.iter().map(|row| row.name().unwrap().to_string()).collect::<Vec<_>>()
    });
    assert_eq!(names, ["mark:1#2", "mark:2#3", "mark:7"]);
}

#[test]
fn usage_is_since_the_previous_row_however_the_rows_are_thinned() {
    let tick = |sketch: Sketch, nth: u64| {
        let usage = Usage { cpu_ns: Some(nth * nth), resident_bytes: Some(nth), ..Usage::default() };
        sketch.samples("main", 10).automatic_mark(usage)
    };
    let profile = (1..=6).fold(Sketch::launch("/src/app"), tick).mark(1, "end").finish();
    let cpu = |filter, limit| {
        filtered(&profile, filter, |selection| {
            let rows = selection.marks(limit).rows;
            rows.iter().filter_map(|row| Some((row.interval_ns? / MS, row.usage.cpu_ns?))).collect::<Vec<_>>()
        })
    };
    assert_eq!(cpu(Filter::default(), None), [1, 3, 5, 7, 9, 11].map(|cpu| (10, cpu)));
    assert_eq!(cpu(Filter::default(), Some(3)), [(30, 9), (30, 27)]);
    assert_eq!(
        cpu(Filter { from: Some(Bound::Time(45 * MS)), ..Filter::default() }, None),
        [(10, 9), (10, 11)]
    );
}
