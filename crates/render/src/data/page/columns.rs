//! The columns that a field gives. They follow from its name and its metric, so a new field needs no code here.

use serde::Serialize;
use vesper_analysis::{CallFigure, Extent, Field, Report, Source, View};
use vesper_profile::{HeapMetric, LockMetric, Metric, Run, Unit};

use crate::printable;
use crate::quantity::{amount_title, period_ns};

#[derive(Clone, Serialize)]
pub(super) struct Column {
    key: String,
    field: String,
    title: String,
    format: &'static str,
    shown: bool,
    is_figure: bool,
    /// What a share is of.
    #[serde(skip_serializing_if = "Option::is_none")]
    whole: Option<u64>,
    /// The nanoseconds that one unit stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    scale: Option<u64>,
}

/// They shape the rows, and are no columns.
const STRUCTURE: [&str; 6] = ["depth", "heat", "role", "on_path", "inlined", "source"];

const SPARE: [&str; 13] = [
    "build_id",
    "host",
    "occurrence",
    "cuts",
    "kernel_ns",
    "read_bytes",
    "written_bytes",
    "min_size",
    "max_size",
    "gen0_bytes",
    "gen1_bytes",
    "gen2_bytes",
    "large_bytes",
];

/// Whole numbers that count nothing, and so are not grouped by thousands.
const LABELS: [&str; 5] = ["id", "pid", "tid", "line", "occurrence"];

impl Column {
    fn new(field: &str, title: &str, format: &'static str, shown: bool) -> Column {
        let mut letters = title.chars();
        let title: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        let title = printable(&title).into_owned();
        Column {
            key: field.to_owned(),
            field: field.to_owned(),
            title,
            format,
            shown,
            is_figure: true,
            whole: None,
            scale: None,
        }
    }

    fn share(field: &str, title: &str, whole: u64, shown: bool) -> Column {
        Column {
            key: format!("{field}_share"),
            whole: Some(whole),
            ..Column::new(field, &format!("{title} %"), "share", shown)
        }
    }

    /// `is_number` tells what the values of a field that is no figure are.
    pub fn of(report: &Report, name: &str, is_number: bool) -> Vec<Column> {
        match report.fields.iter().find(|field| field.name == name) {
            Some(field) => Column::of_figure(report, field),
            None if STRUCTURE.contains(&name) => Vec::new(),
            None => vec![Column::plain(name, is_number)],
        }
    }

    fn plain(name: &str, is_number: bool) -> Column {
        let format = match name {
            "time_ns" | "start_ns" | "end_ns" => "moment",
            "address" | "instruction" => "code",
            "file" | "path" => "path",
            _ if name.ends_with("_ns") => "duration",
            _ if name.ends_with("bytes") => "bytes",
            _ if LABELS.contains(&name) => "label",
            _ if is_number => "count",
            _ => "text",
        };
        let title = match name {
            "id" | "pid" | "tid" => name.to_uppercase(),
            "cpu_ns" => "CPU time".to_owned(),
            _ if name.starts_with("gen") || name.starts_with("live") || name.starts_with("large") => {
                name.replace('_', " ")
            }
            _ => name.trim_end_matches("_ns").trim_end_matches("_bytes").replace('_', " "),
        };
        Column { is_figure: false, ..Column::new(name, &title, format, !SPARE.contains(&name)) }
    }

    fn of_figure(report: &Report, field: &Field) -> Vec<Column> {
        let (run, probed, name) = (&report.profile.run, report.probed, &*field.name);
        match field.source {
            Source::Sum { metric, extent } => {
                let side = if extent == Extent::Inclusive { "total" } else { "own" };
                let title = format!("{side} {}", metric_title(run, metric));
                let leads = metric == report.lead.metric;
                let is_of_probes = !probed.is_counter(metric) && Some(metric) != probed.application;
                let is_shown = leads
                    || match run.is_memory() {
                        true => is_usual_for_heap(report, metric, extent),
                        false if run.is_contention() => is_usual_for_locks(report, metric, extent),
                        false => extent == Extent::Exclusive && !is_of_probes,
                    };
                let share =
                    Column::share(name, if leads { side } else { &title }, report.totals[metric], leads);
                let of = &run.metrics[metric];
                let format = match of.unit() {
                    Unit::Nanoseconds => "duration",
                    Unit::Bytes => "bytes",
                    Unit::Count => "count",
                };
                let Some(scale) = period_ns(run, of) else {
                    return vec![share, Column::new(name, &title, format, is_shown)];
                };
                let time = Column {
                    key: format!("{name}_time"),
                    scale: Some(scale),
                    ..Column::new(name, &title, "duration", is_shown)
                };
                vec![share, time, Column::new(name, &format!("{side} {}", Metric::SAMPLES), format, false)]
            }
            Source::Calls(CallFigure::Count) => {
                let whole = probed.calls.map_or(0, |calls| report.totals[calls]);
                vec![Column::new(name, name, "count", true), Column::share(name, name, whole, false)]
            }
            Source::Calls(figure) => {
                let title = name.trim_start_matches("elapsed_").trim_end_matches("_ns").replace('_', " ");
                let format = if name.ends_with("_ns") { "duration" } else { "count" };
                vec![Column::new(name, &title, format, matches!(figure, CallFigure::Mean | CallFigure::P99))]
            }
            Source::Unmeasured | Source::Zero => Vec::new(),
        }
    }
}

fn is_usual_for_heap(report: &Report, metric: usize, extent: Extent) -> bool {
    let is_tree = matches!(report.view, View::CallTree(_) | View::Allocations(_));
    let stays = if report.ends_at_mark { HeapMetric::HeldBytes } else { HeapMetric::LiveBytes };
    let usual = [HeapMetric::Bytes, HeapMetric::Allocations, HeapMetric::PeakBytes, stays];
    usual.contains(&HeapMetric::ALL[metric]) && is_tree == (extent == Extent::Inclusive)
}

fn is_usual_for_locks(report: &Report, metric: usize, extent: Extent) -> bool {
    let is_tree = matches!(report.view, View::CallTree(_) | View::Resources(_));
    metric != LockMetric::IdleWaits as usize && is_tree == (extent == Extent::Inclusive)
}

/// What the page calls a metric, such as `time` or `page-faults`.
pub fn metric_title(run: &Run, metric: usize) -> String {
    printable(amount_title(run, metric)).replace('_', " ")
}
