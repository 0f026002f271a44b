//! `/CallTrace`: each entry, exit and mark, in order of time.

use vesper_analysis::{CallSpans, MarkRow, SpanLane, SpanRow};

use super::Table;
use super::table::Cell;

const TITLES: [&str; 8] = [
    "Type",
    "Timestamp",
    "Process ID",
    "Thread ID",
    "Level",
    "Function Name",
    "Module Name",
    "Elapsed Inclusive Time",
];

enum Event<'a> {
    Call { lane: &'a SpanLane<'a>, call: SpanRow<'a>, is_entry: bool },
    Mark(MarkRow<'a>),
}

pub fn call_trace<'a>(spans: &'a CallSpans<'a>, marks: Vec<MarkRow<'a>>) -> Table<'a> {
    let mut events: Vec<(u64, Event)> = Vec::new();
    for lane in &spans.lanes {
        // The clock is set against the kernel's now and then, which must not put a thread's events out of order.
        let mut reached_ns = 0;
        events.extend(lane.events().into_iter().map(|(is_entry, call)| {
            reached_ns = if is_entry { call.span.start_ns } else { call.span.end_ns() }.max(reached_ns);
            (reached_ns, Event::Call { lane, call, is_entry })
        }));
    }
    let marks = marks.into_iter().filter(|row| row.mark.id.is_some());
    events.extend(marks.map(|row| (row.mark.time_ns, Event::Mark(row))));
    events.sort_by_key(|(time_ns, _)| *time_ns);
    Table::named(["CallTrace".into(), "Event".into()], TITLES, events.into_iter().map(row))
}

fn row((time_ns, event): (u64, Event)) -> Vec<Cell> {
    let number = |value: u32| Cell::Number(value.into());
    match event {
        Event::Call { lane, call, is_entry } => vec![
            if is_entry { "Enter" } else { "Exit" }.into(),
            Cell::Number(time_ns),
            number(lane.process.pid),
            number(lane.thread.tid),
            number(call.depth + 1),
            Cell::from(&*call.function.name),
            call.function.module.map_or(Cell::Unknown, |module| Cell::from(&*module.name())),
            call.span.elapsed_ns.filter(|_| !is_entry).into(),
        ],
        Event::Mark(MarkRow { mark, .. }) => vec![
            "Mark".into(),
            Cell::Number(time_ns),
            mark.process.map_or(Cell::Unknown, number),
            Cell::Unknown,
            Cell::Unknown,
            format!("{} {}", mark.id.unwrap_or_default(), mark.text).trim_end().into(),
            Cell::Unknown,
            Cell::Unknown,
        ],
    }
}
