//! Trace events. A profile knows how long each stack ran in a slice of time but not in which order, so a slice's
//! stacks are laid end to end from its start. Every function's total is exact; its slices are not single calls. A run
//! with a timeline gives the calls themselves.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use vesper_analysis::{CallSpans, Function};
use vesper_profile::{Process, Thread, Unit};

use super::Subject;

struct Trace<'a> {
    output: &'a mut dyn Write,
    is_first: bool,
}

/// One thread's row of the trace.
struct Track<'a, 'p> {
    subject: &'a Subject<'p>,
    pid: u32,
    tid: u32,
    now_ns: u64,
    /// The node at each depth, from 1.
    open: Vec<u32>,
}

pub fn write(subject: &Subject, output: &mut dyn Write) -> io::Result<()> {
    let about = json!({"title": subject.title(), "metric": subject.lead.name, "warnings": subject.warnings});
    write!(output, r#"{{"otherData":{about},"traceEvents":["#)?;
    let mut trace = Trace { output, is_first: true };
    let is_time = subject.lead.unit == Unit::Nanoseconds;
    let first_row = match &subject.calls {
        Some(calls) => write_calls(calls, &mut trace)?,
        None => write_stacks(subject, is_time, &mut trace)?,
    };
    let marks = subject.marks().filter(|_| is_time).map(|(mark, title)| (mark.time_ns, title));
    let warnings =
        subject.warnings.iter().map(|warning| (subject.span_ns().0, format!("Warning: {warning}")));
    let (pid, tid) = first_row.unwrap_or((1, 1));
    for (time_ns, name) in marks.chain(warnings) {
        trace
            .add(json!({"ph": "i", "s": "g", "pid": pid, "tid": tid, "ts": micros(time_ns), "name": name}))?;
    }
    writeln!(trace.output, "]}}")
}

/// Returns the ids of the first row.
fn write_calls(calls: &CallSpans, trace: &mut Trace) -> io::Result<Option<(u32, u32)>> {
    let mut first = None;
    for lane in &calls.lanes {
        let (pid, tid) = trace.name_row(lane.process, lane.thread)?;
        first.get_or_insert((pid, tid));
        let mut now_ns = 0;
        for (is_entry, call) in lane.events() {
            now_ns = if is_entry { call.span.start_ns } else { call.span.end_ns() }.max(now_ns);
            let mut event = event(if is_entry { "B" } else { "E" }, (pid, tid), now_ns, call.function);
            if is_entry {
                event["args"] = json!({"elapsed_ns": call.span.elapsed_ns});
            }
            trace.add(event)?;
        }
    }
    Ok(first)
}

/// Returns the ids of the first row.
fn write_stacks(subject: &Subject, is_time: bool, trace: &mut Trace) -> io::Result<Option<(u32, u32)>> {
    let mut ranks = vec![0; subject.stacks.frames.len()];
    for (rank, (node, _)) in subject.stacks.depth_first().into_iter().enumerate() {
        ranks[node as usize] = rank;
    }
    // After an `exec`, a new record goes on in the same row.
    let mut ends: FxHashMap<(u32, u32), u64> = FxHashMap::default();
    for (thread, mut charges) in subject.weighed_by_thread() {
        let (pid, tid) = trace.name_row(subject.process(thread), thread)?;
        charges.sort_by_key(|(it, _)| (if is_time { it.slice.start_ns } else { 0 }, ranks[it.node as usize]));
        let end_ns = ends.entry((pid, tid)).or_default();
        let mut track = Track { subject, pid, tid, now_ns: *end_ns, open: Vec::new() };
        for (charge, weight) in charges {
            let start_ns = charge.slice.start_ns.max(thread.start_ns);
            if is_time && start_ns > track.now_ns {
                track.close_to(0, trace)?;
                track.now_ns = start_ns;
            }
            track.enter(charge.node, trace)?;
            track.now_ns =
                track.now_ns.saturating_add(if is_time { weight } else { weight.saturating_mul(1000) });
        }
        track.close_to(0, trace)?;
        *end_ns = track.now_ns;
    }
    Ok(ends.keys().min().copied())
}

impl Trace<'_> {
    /// Returns the row's ids.
    fn name_row(&mut self, process: &Process, thread: &Thread) -> io::Result<(u32, u32)> {
        // Readers keep 0 for the idle task, and an imported profile may have no ids.
        let or_made_up = |id: u32, record: u32| if id == 0 { record + 1 } else { id };
        let (pid, tid) = (or_made_up(process.pid, process.id), or_made_up(thread.tid, thread.id));
        for (kind, name) in [("process_name", &process.name), ("thread_name", &thread.name)] {
            self.add(json!({"ph": "M", "pid": pid, "tid": tid, "name": kind, "args": {"name": name}}))?;
        }
        Ok((pid, tid))
    }

    fn add(&mut self, event: Value) -> io::Result<()> {
        let comma = if std::mem::take(&mut self.is_first) { "" } else { "," };
        write!(self.output, "{comma}\n{event}")
    }
}

impl Track<'_, '_> {
    fn enter(&mut self, node: u32, trace: &mut Trace) -> io::Result<()> {
        let depth = |node: u32| self.subject.depths[node as usize] as usize;
        let is_closed = |&node: &u32| self.open.get(depth(node) - 1) != Some(&node);
        let new: Vec<u32> = self.subject.stack(node).take_while(is_closed).collect();
        self.close_to(depth(node) - new.len(), trace)?;
        for node in new.into_iter().rev() {
            self.open.push(node);
            trace.add(self.event("B", node))?;
        }
        Ok(())
    }

    fn close_to(&mut self, depth: usize, trace: &mut Trace) -> io::Result<()> {
        self.open.split_off(depth).into_iter().rev().try_for_each(|node| trace.add(self.event("E", node)))
    }

    fn event(&self, phase: &str, node: u32) -> Value {
        event(phase, (self.pid, self.tid), self.now_ns, self.subject.frame(node).function)
    }
}

fn event(phase: &str, (pid, tid): (u32, u32), time_ns: u64, function: &Function) -> Value {
    let module = function.module.map_or("vesper".into(), |module| module.name());
    json!({"ph": phase, "pid": pid, "tid": tid, "ts": micros(time_ns), "name": function.name, "cat": module})
}

fn micros(ns: u64) -> f64 {
    ns as f64 / 1e3
}
