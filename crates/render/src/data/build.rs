//! The build view's fields.

use serde_json::{Value, json};
use vesper_analysis::{Build, Report};

use super::Sheet;

pub(super) fn rows<'r>(build: &'r Build<'r>, report: &'r Report<'r>) -> Sheet<'r> {
    let rows = &build.rows;
    Sheet::new(rows.len())
        .with("depth", move |i| rows[i].depth as u64)
        .process(report, move |i| (rows[i].process, rows[i].parent_pid))
        .with("wall_ns", move |i| rows[i].wall_ns())
        .with("total_cpu_ns", move |i| rows[i].total_cpu_ns)
}

/// All but the rows. A build's summary has it too.
pub(super) fn overview(build: &Build) -> Value {
    let programs = build.programs.iter().map(|of| {
        json!({"name": of.name, "runs": of.runs, "cpu_ns": of.cpu_ns, "wall_ns": of.wall_ns, "longest_ns": of.longest_ns})
    });
    let idle = build.idle.iter().map(|stretch| {
        json!({
            "from_ns": stretch.during.start,
            "to_ns": stretch.during.end,
            "busy_cores": hundredths(stretch.busy_cores),
            "unused_ns": stretch.unused_ns,
            "id": stretch.process.map(|process| process.id),
            "name": stretch.process.map(|process| &process.name),
            "among": stretch.among,
        })
    });
    json!({
        "from_ns": build.span.start,
        "to_ns": build.span.end,
        "processes": build.rows.len() + build.omitted,
        "cpu_ns": (!build.load.is_empty()).then_some(build.cpu_ns),
        "waited_cpu_ns": build.waited_cpu_ns,
        "without_arguments": build.without_arguments,
        "unwatched": build.unwatched,
        "programs": programs.collect::<Value>(),
        "idle": idle.collect::<Value>(),
        "busy_cores": build.load.iter().copied().map(hundredths).collect::<Value>(),
    })
}

fn hundredths(value: f64) -> f64 {
    (value * 100.0).round() / 100.0
}
