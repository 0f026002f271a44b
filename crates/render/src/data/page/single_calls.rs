//! The slowest calls, and the flame chart.

use serde::Serialize;
use serde_json::{Value, json};
use vesper_analysis::{CallSpans, Report, SlowCall, Slowest, SpanLane, SpanRow};

use super::table::Table;
use crate::data::{Sheet, slowest};
use crate::single_calls::{difference, headline, spread, times_typical, untimed_note};
use crate::{Options, printable, timeline_gaps};

pub(super) fn slowest(report: &Report, view: &Slowest, options: &Options) -> String {
    #[derive(Serialize)]
    struct Answer<'r> {
        #[serde(flatten)]
        table: Table<'r>,
        calls: Vec<Value>,
    }
    let describe = |call: &SlowCall| {
        let all = view.functions.iter().find(|row| row.function.id == call.function.id);
        let differences = call.differences.iter().map(|it| printable(&difference(it)).into_owned());
        json!({
            "function": printable(&call.function.name),
            "spread": all.map(|row| spread(row, report.probed)),
            "rank": call.rank,
            "elapsed_ns": call.kept.elapsed_ns,
            "times_typical": times_typical(call),
            "start_ns": call.kept.start_ns,
            "thread": printable(&format!("{} {}", call.thread.name, call.thread.tid)),
            "callers": call.callers.iter().map(|it| printable(&it.name)).collect::<Value>(),
            "headline": printable(&headline(call)),
            "differences": differences.collect::<Value>(),
        })
    };
    let sheet = slowest::rows(view, report).with("of_call", |i| view.rows[i].call as u64);
    let mut table = Table::of_functions(report, sheet, report.view.rows()).explained(report, options);
    table.notes.extend(untimed_note(view));
    super::json(&Answer { table, calls: view.calls.iter().map(describe).collect() })
}

/// The report is of the functions, which name the calls.
pub fn flame_chart(report: &Report, spans: &CallSpans) -> String {
    #[derive(Serialize)]
    struct Answer<'r> {
        #[serde(flatten)]
        table: Table<'r>,
        lanes: Vec<Lane>,
        shortest_omitted: usize,
        whole_from_ns: u64,
    }
    let mut table = Table::of_functions(report, Sheet::new(0), Vec::new());
    table.name(spans.lanes.iter().flat_map(|lane| &lane.calls).map(|call| call.function));
    table.warnings = timeline_gaps(report.profile, spans.untimed);
    super::json(&Answer {
        table,
        lanes: spans.lanes.iter().map(Lane::new).collect(),
        shortest_omitted: spans.omitted,
        whole_from_ns: report.profile.single_calls.spans_whole_from_ns,
    })
}

#[derive(Serialize)]
struct Lane {
    name: String,
    ids: Vec<u32>,
    depths: Vec<u32>,
    starts: Vec<u64>,
    lengths: Vec<u64>,
    elapsed: Vec<Option<u64>>,
}

impl Lane {
    fn new(lane: &SpanLane) -> Lane {
        fn column<T>(lane: &SpanLane, of: impl Fn(&SpanRow) -> T) -> Vec<T> {
            lane.calls.iter().map(of).collect()
        }
        let name = format!(
            "{} {}, thread {} {}",
            lane.process.name, lane.process.pid, lane.thread.name, lane.thread.tid
        );
        Lane {
            name: printable(&name).into_owned(),
            ids: column(lane, |call| call.function.id),
            depths: column(lane, |call| call.depth),
            starts: column(lane, |call| call.span.start_ns),
            lengths: column(lane, |call| call.span.length_ns),
            elapsed: column(lane, |call| call.span.elapsed_ns),
        }
    }
}
