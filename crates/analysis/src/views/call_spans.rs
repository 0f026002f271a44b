//! The calls that `--timeline` kept.

use std::cmp::Reverse;

use vesper_profile::{CallSpan, Process, Thread};

use crate::{Error, Function, Selection};

#[derive(Clone, Debug, PartialEq)]
pub struct CallSpans<'a> {
    pub lanes: Vec<SpanLane<'a>>,
    /// How many of the shortest the limit left out.
    pub omitted: usize,
    /// The calls in the selection that adaptive timing only counted.
    pub untimed: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SpanLane<'a> {
    pub process: &'a Process,
    pub thread: &'a Thread,
    /// By their start, and a caller before its callees.
    pub calls: Vec<SpanRow<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SpanRow<'a> {
    pub span: &'a CallSpan,
    pub function: &'a Function<'a>,
    /// How many callers its path has. Those that were not timed have no rows.
    pub depth: u32,
}

impl<'a> SpanLane<'a> {
    /// Each call twice, in order of time: with `true` where it begins.
    pub fn events(&self) -> Vec<(bool, SpanRow<'a>)> {
        let (mut events, mut open) = (Vec::new(), Vec::<SpanRow>::new());
        for &call in &self.calls {
            while let Some(over) =
                open.pop_if(|it| it.depth >= call.depth || it.span.end_ns() < call.span.start_ns)
            {
                events.push((false, over));
            }
            events.push((true, call));
            open.push(call);
        }
        events.extend(open.into_iter().rev().map(|call| (false, call)));
        events
    }
}

impl<'a> Selection<'a> {
    /// Those that overlap the chosen time. Under a limit, the longest.
    pub fn call_spans(&self, limit: Option<usize>) -> Result<CallSpans<'a>, Error> {
        let profile = self.profile;
        if !profile.run.has_timeline() {
            return Err(Error::NoTimeline);
        }
        let mut callers: Vec<u32> = Vec::with_capacity(profile.paths.len());
        for node in &profile.paths {
            let is_shown = |path| u32::from(!self.hides(self.function_of_path(path)));
            callers.push(node.parent.map_or(0, |parent| callers[parent as usize] + is_shown(parent)));
        }
        let is_chosen = |span: &&CallSpan| {
            let overlaps = self
                .window
                .is_none_or(|it| span.start_ns < it.asked.to_ns && it.asked.from_ns <= span.end_ns());
            overlaps && self.threads[span.thread as usize]
        };
        let row = |span: &'a CallSpan| SpanRow {
            span,
            function: self.function_of_path(span.path),
            depth: callers[span.path as usize],
        };
        let rows = profile.single_calls.spans.iter().filter(is_chosen).map(row);
        let mut rows: Vec<SpanRow> = rows.filter(|row| !self.hides(row.function)).collect();
        let found = rows.len();
        if let Some(limit) = limit.filter(|&limit| limit < found) {
            rows.select_nth_unstable_by_key(limit, |row| (Reverse(row.span.length_ns), row.depth));
            rows.truncate(limit);
        }
        rows.sort_by_key(|row| (row.span.thread, row.span.start_ns, row.depth));
        let lane = |calls: &[SpanRow<'a>]| {
            let thread = &profile.threads[calls[0].span.thread as usize];
            SpanLane { process: &profile.processes[thread.process as usize], thread, calls: calls.to_vec() }
        };
        Ok(CallSpans {
            lanes: rows.chunk_by(|one, next| one.span.thread == next.span.thread).map(lane).collect(),
            omitted: found - rows.len(),
            untimed: self.probed.untimed.map_or(0, |metric| self.totals[metric]),
        })
    }
}
