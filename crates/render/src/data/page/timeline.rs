use serde_json::{Value, json};
use vesper_analysis::{MarkRow, Timeline, WaitRow};
use vesper_profile::{Run, Unit};

use super::metric_title;
use crate::printable;
use crate::quantity::{amount, fine_duration, period_ns};

fn wait(row: &WaitRow) -> Value {
    let mut text = format!("{} for {}", fine_duration(row.wait.length_ns()), row.resource.name);
    text.extend(row.function.map(|function| format!(", by {}", function.name)));
    text.push_str(if row.wait.is_open { ", and still waiting at the end" } else { "" });
    json!({
        "start_ns": row.wait.start_ns,
        "end_ns": row.wait.end_ns,
        "is_lock": row.is_lock,
        "resource": row.resource.id,
        "text": printable(&text),
    })
}

/// A time is given as the number of threads that were at it on average, and anything else for each second.
pub fn timeline(run: &Run, timeline: &Timeline, marks: &[MarkRow]) -> String {
    let metric = &run.metrics[timeline.metric];
    let unit_ns = period_ns(run, metric).or((metric.unit() == Unit::Nanoseconds).then_some(1));
    let (title, unit) = match unit_ns {
        Some(_) if run.is_contention() => ("Blocked".to_owned(), "threads"),
        Some(_) if run.counts_waiting() => ("Wall time".to_owned(), "threads"),
        Some(_) if run.sampling.as_ref().is_some_and(|sampling| sampling.includes_kernel) => {
            ("CPU".to_owned(), "cores")
        }
        Some(_) => ("User CPU".to_owned(), "cores"),
        None if run.is_memory() => ("Allocated".to_owned(), "a second"),
        None => (metric_title(run, timeline.metric), "a second"),
    };
    let bucket_ns = timeline.end_ns as f64 / timeline.all.len() as f64;
    let scale = unit_ns.map_or(1e9, |ns| ns as f64) / bucket_ns;
    let rates = |values: &[f64]| {
        values.iter().map(|value| (value * scale * 100.0).round() / 100.0).collect::<Value>()
    };
    let lanes = timeline.lanes.iter().map(|lane| {
        json!({
            "name": printable(lane.thread.map_or(&lane.process.name, |thread| &thread.name)),
            "pid": lane.process.pid,
            "tid": lane.thread.map(|thread| thread.tid),
            "total": amount(run, timeline.metric, lane.total),
            "values": rates(&lane.values),
            "waits": lane.waits.iter().map(wait).collect::<Value>(),
        })
    });
    let marks = marks.iter().filter_map(|row| {
        Some(json!({"name": row.name()?.to_string(), "text": printable(&row.mark.text), "time_ns": row.mark.time_ns}))
    });
    let answer = json!({
        "title": title,
        "unit": unit,
        "is_estimate": metric.estimated,
        "end_ns": timeline.end_ns,
        "values": rates(&timeline.all),
        "heap": timeline.heap,
        "lanes": lanes.collect::<Value>(),
        "omitted": timeline.omitted,
        "marks": marks.collect::<Value>(),
    });
    answer.to_string()
}
