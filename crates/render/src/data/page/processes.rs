use vesper_analysis::{Figures, ProcessRow, Report};
use vesper_profile::Thread;

use super::{Table, answer};
use crate::Options;
use crate::data::Sheet;
use crate::text::processes::ending;

/// The tree of processes, with each one's threads as rows beneath it if it has several.
pub(super) fn with_threads(report: &Report, processes: &[ProcessRow], options: &Options) -> String {
    let mut rows: Vec<(&ProcessRow, Option<&Thread>, Figures)> = Vec::new();
    for row in processes {
        rows.push((row, None, row.figures.clone()));
        if row.threads.len() > 1 {
            rows.extend(row.threads.iter().map(|of| (row, Some(of.thread), of.figures(report.probed))));
        }
    }
    let rows = &rows;
    let (process, thread) = (move |i: usize| rows[i].0.process, move |i: usize| rows[i].1);
    let only_process = move |i: usize| thread(i).is_none().then(|| process(i));
    let sheet = Sheet::new(rows.len())
        .with("depth", move |i| (rows[i].0.depth + usize::from(thread(i).is_some())) as u64)
        .with("name", move |i| thread(i).map_or(&*process(i).name, |thread| &*thread.name))
        .with("pid", move |i| process(i).pid)
        .with("tid", move |i| thread(i).map(|thread| thread.tid))
        .figures(report, move |i| &rows[i].2)
        .with("start_ns", move |i| thread(i).map_or(process(i).start_ns, |thread| thread.start_ns))
        .with("end_ns", move |i| thread(i).map_or(process(i).end_ns, |thread| thread.end_ns))
        .with("cpu_ns", move |i| only_process(i)?.cpu_ns)
        .with("kernel_ns", move |i| only_process(i)?.kernel_ns)
        .with("status", move |i| ending(only_process(i)?))
        .with("command", move |i| Some(only_process(i)?.arguments.join(" ")));
    answer(report, options, Table::of_functions(report, sheet, Vec::new()))
}
