//! The sheets of a memory profile.

use serde_json::json;
use vesper_analysis::{Allocations, ClassRow, HeapPoint, HeapSummary, Report, WorkRow};
use vesper_profile::{Class, ClassKind, HeapMetric};

use super::{Sheet, Value, fields};

const GENERATIONS: [[&str; 2]; 4] = [
    ["gen0_instances", "gen0_bytes"],
    ["gen1_instances", "gen1_bytes"],
    ["gen2_instances", "gen2_bytes"],
    ["large_instances", "large_bytes"],
];

pub(super) fn allocations<'r>(view: &'r Allocations<'r>, report: &'r Report<'r>) -> Sheet<'r> {
    fields::call_tree(&view.tree.rows, view.tree.options.fold.is_some(), report)
        .class(move |i| view.classes[i])
        .with("on_path", move |i| i < view.hot_rows)
}

pub(super) fn lifetimes<'r>(rows: &'r [ClassRow<'r>], report: &'r Report<'r>) -> Sheet<'r> {
    let mut sheet = Sheet::new(rows.len()).class(move |i| Some((&*rows[i].row.function.name, rows[i].class)));
    let figures = [
        ("instances", HeapMetric::Allocations),
        ("bytes", HeapMetric::Bytes),
        ("live_instances", HeapMetric::LiveAllocations),
        ("live_bytes", HeapMetric::LiveBytes),
        ("peak_bytes", HeapMetric::PeakBytes),
        ("short_lived", HeapMetric::ShortLived),
    ];
    for (name, metric) in figures {
        sheet = sheet.with(name, move |i| rows[i].get(metric));
    }
    for (index, [instances, bytes]) in GENERATIONS.into_iter().enumerate() {
        let died = move |i: usize| rows[i].deaths.map(|deaths| deaths[index]);
        sheet = sheet
            .with(instances, move |i| died(i).map(|died| died.instances))
            .with(bytes, move |i| died(i).map(|died| died.bytes));
    }
    sheet.with("estimated", move |i| {
        let generations = GENERATIONS.into_iter().flatten().filter(|_| rows[i].deaths.is_some());
        let names = figures.into_iter().map(|(name, _)| name).chain(generations);
        Value::Names(names.filter(|_| report.profile.run.period_bytes.is_some()).collect())
    })
}

impl<'r> Sheet<'r> {
    fn class(self, class: impl Fn(usize) -> Option<(&'r str, &'r Class)> + Copy + 'r) -> Sheet<'r> {
        let size = move |i| class(i).map(|(_, class)| class).filter(|class| class.kind() == ClassKind::Size);
        self.with("type", move |i| class(i).map(|(name, _)| name))
            .with("min_size", move |i| size(i).map(|class| class.smallest))
            .with("max_size", move |i| size(i).map(|class| class.largest))
    }
}

fn list_name(metric: HeapMetric) -> String {
    format!("most_{}", metric.name())
}

pub(super) fn listed<'r>(
    sheet: Sheet<'r>,
    report: &'r Report<'r>,
    work: impl Fn(usize) -> &'r WorkRow<'r> + Copy + 'r,
) -> Sheet<'r> {
    sheet
        .function_row(report, move |i| &work(i).row)
        .with("caller", move |i| work(i).caller.map(|function| &*function.name))
}

pub(super) fn summary_sheets<'r>(
    heap: &'r HeapSummary<'r>,
    report: &'r Report<'r>,
) -> Vec<(String, Sheet<'r>)> {
    let lists = heap.lists.iter();
    let lists = lists.map(|list| {
        (list_name(list.metric), listed(Sheet::new(list.rows.len()), report, move |i| &list.rows[i]))
    });
    let others = [
        ("types_by_bytes", lifetimes(&heap.types_by_bytes, report)),
        ("types_by_instances", lifetimes(&heap.types_by_instances, report)),
        ("heap_sizes", sizes(&heap.sizes)),
    ];
    lists.chain(others.map(|(name, sheet)| (name.to_owned(), sheet))).collect()
}

/// The lists of functions as one table, for CSV.
pub(super) fn summary_lists<'r>(heap: &'r HeapSummary<'r>, report: &'r Report<'r>) -> Sheet<'r> {
    let all = move || heap.lists.iter().flat_map(|list| list.rows.iter().map(|work| (list.metric, work)));
    let entry = move |i: usize| all().nth(i).expect("the sheet has a row for each");
    listed(Sheet::new(all().count()).with("list", move |i| list_name(entry(i).0)), report, move |i| {
        entry(i).1
    })
}

fn sizes(points: &[HeapPoint]) -> Sheet<'_> {
    Sheet::new(points.len())
        .with("time_ns", move |i| points[i].time_ns)
        .with("bytes", move |i| points[i].bytes)
        .with("highest_bytes", move |i| points[i].highest_bytes)
        .with("mapped_bytes", move |i| points[i].mapped_bytes)
}

pub(super) fn quality(report: &Report) -> serde_json::Value {
    let (quality, run) = (&report.profile.quality, &report.profile.run);
    let cut_stacks =
        quality.cut_stacks.iter().map(|cut| json!({"reason": cut.reason, "allocations": cut.samples}));
    json!({
        "stacks_taken": quality.samples_taken,
        "truncated_allocations": report.trust.truncated_samples,
        "cut_stacks": cut_stacks.collect::<serde_json::Value>(),
        "margin_points": report.trust.margin().map(|margin| (margin * 10.0).round() / 10.0),
        "estimated": Vec::from_iter(run.metrics.iter().filter(|metric| metric.estimated).map(|metric| &metric.name)),
    })
}
