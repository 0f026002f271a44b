//! The fields of each view's rows. Their names are a contract, which `docs/reports.md` lists.

use serde_json::json;
use vesper_analysis::{
    Field, Figures, HotPath, InstructionRow, LineRow, MarkRow, ModuleRow, ProcessRow, Rankings, Report, Row,
    Summary, TreeRow, View,
};
use vesper_profile::{Process, SymbolSource};

use super::{Sheet, Value, heap, locks, slowest};
use crate::{Options, gaps};

pub(super) fn sheet<'r>(report: &'r Report<'r>, options: &'r Options) -> Sheet<'r> {
    match &report.view {
        View::Summary(summary) => summary_lists(summary, report),
        View::Functions(rows) => {
            Sheet::new(options.limited(rows).len()).function_row(report, move |i| &rows[i])
        }
        View::CallTree(tree) => call_tree(&tree.rows, tree.options.fold.is_some(), report),
        View::HotPath(hot) => hot_path(hot, report),
        View::CallerCallee(calls) => Sheet::new(calls.rows.len())
            .with("role", move |i| calls.rows[i].role.name())
            .function_row(report, move |i| &calls.rows[i].row),
        View::Modules(rows) => modules(options.limited(rows), report),
        View::Lines(rows) => lines(options.limited(rows), options, report),
        View::Instructions(rows) => instructions(options.limited(rows), report),
        View::Processes(rows) => processes(options.limited(rows), report),
        View::Build(build) => super::build::rows(build, report),
        View::Marks(all) => marks(&all.rows),
        View::Slowest(view) => slowest::rows(view, report),
        View::Allocations(view) => heap::allocations(view, report),
        View::Resources(view) => locks::resources(view, report),
        View::Lifetimes(rows) => heap::lifetimes(options.limited(rows), report),
    }
}

impl<'r> Sheet<'r> {
    pub(super) fn function_row(
        self,
        report: &'r Report<'r>,
        row: impl Fn(usize) -> &'r Row<'r> + Copy + 'r,
    ) -> Sheet<'r> {
        self.function(report, row)
            .with("file", move |i| row(i).function.file)
            .with("line", move |i| row(i).function.line)
            .figures(report, move |i| &row(i).figures)
    }

    fn function(self, report: &Report, row: impl Fn(usize) -> &'r Row<'r> + Copy + 'r) -> Sheet<'r> {
        let sheet = self
            .with("function", move |i| &*row(i).function.name)
            .with("inlined", move |i| row(i).inlined)
            .with("module", move |i| row(i).function.module.map(|module| module.name()));
        match report.probed.calls {
            Some(_) => sheet.with("inlined_at", move |i| row(i).function.inlined_at),
            None => sheet,
        }
    }

    pub(super) fn figures(
        mut self,
        report: &'r Report<'r>,
        figures: impl Fn(usize) -> &'r Figures + Copy + 'r,
    ) -> Sheet<'r> {
        for field in &report.fields {
            self = self.with(&field.name, move |i| field.source.value(figures(i)));
        }
        self.with("estimated", move |i| {
            let estimates = report.fields.iter().filter(|field| field.is_estimate(figures(i), report.probed));
            Value::Names(estimates.map(|field| &*field.name).collect())
        })
    }
}

/// The summary as one table, for CSV.
fn summary_lists<'r>(summary: &'r Summary<'r>, report: &'r Report<'r>) -> Sheet<'r> {
    if let Some(lists) = &summary.heap {
        return heap::summary_lists(lists, report);
    }
    if let Some(lists) = &summary.locks {
        return locks::summary_lists(lists, report);
    }
    let entry = move |i: usize| match &summary.rankings {
        Some(lists) => {
            let [(first, called), (second, work), (third, longest)] = ranked(lists);
            let (start, last_start) = (called.len(), called.len() + work.len());
            match i {
                _ if i < start => (first, &called[i]),
                _ if i < last_start => (second, &work[i - start]),
                _ => (third, &longest[i - last_start]),
            }
        }
        None => match summary.own_code.get(i) {
            Some(own) => ("own_code", &own.row),
            None => ("most_work", &summary.most_work[i - summary.own_code.len()].row),
        },
    };
    let rows = match &summary.rankings {
        Some(lists) => ranked(lists).iter().map(|(_, rows)| rows.len()).sum(),
        None => summary.own_code.len() + summary.most_work.len(),
    };
    Sheet::new(rows).with("list", move |i| entry(i).0).function_row(report, move |i| entry(i).1)
}

/// In the order of [`crate::text::RANKING_TITLES`].
pub(super) fn ranked<'r>(lists: &'r Rankings<'r>) -> [(&'static str, &'r [Row<'r>]); 3] {
    [("most_called", &lists.most_called), ("most_work", &lists.most_work), ("longest", &lists.longest)]
}

/// The summary's lists, each with its name, for JSON.
pub(super) fn summary_sheets<'r>(
    summary: &'r Summary<'r>,
    report: &'r Report<'r>,
) -> Vec<(&'static str, Sheet<'r>)> {
    let last = [("hot_path", hot_path(&summary.hot_path, report)), ("marks", marks(&summary.marks))];
    if let Some(lists) = &summary.rankings {
        let sheet = |rows: &'r [Row<'r>]| Sheet::new(rows.len()).function_row(report, move |i| &rows[i]);
        return ranked(lists).into_iter().map(|(name, rows)| (name, sheet(rows))).chain(last).collect();
    }
    let (own, work) = (&summary.own_code, &summary.most_work);
    let own_code = Sheet::new(own.len())
        .function_row(report, move |i| &own[i].row)
        .with("library", move |i| own[i].library.map(|(function, _)| &*function.name));
    let most_work = Sheet::new(work.len())
        .function_row(report, move |i| &work[i].row)
        .with("caller", move |i| work[i].caller.map(|function| &*function.name));
    [("own_code", own_code), ("most_work", most_work)].into_iter().chain(last).collect()
}

pub(super) fn call_tree<'r>(rows: &'r [TreeRow<'r>], is_folded: bool, report: &'r Report<'r>) -> Sheet<'r> {
    let sheet = Sheet::new(rows.len())
        .with("depth", move |i| rows[i].depth as u64)
        .function_row(report, move |i| &rows[i].row);
    let folded =
        move |i: usize| rows[i].folded.iter().map(|function| &*function.name).collect::<serde_json::Value>();
    if is_folded { sheet.with("folded", folded) } else { sheet }
}

fn hot_path<'r>(hot: &'r HotPath<'r>, report: &'r Report<'r>) -> Sheet<'r> {
    let length = hot.path.len();
    Sheet::new(length + hot.branches.len())
        .with("depth", move |i| i.min(length) as u64)
        .function_row(report, move |i| hot.path.get(i).unwrap_or_else(|| &hot.branches[i - length]))
        .with("on_path", move |i| i < length)
}

fn modules<'r>(rows: &'r [ModuleRow<'r>], report: &'r Report<'r>) -> Sheet<'r> {
    let build_id = move |i: usize| rows[i].module.map(|module| &module.build_id).filter(|id| !id.is_empty());
    Sheet::new(rows.len())
        .with("module", move |i| &*rows[i].name)
        .with("path", move |i| rows[i].module.map(|module| module.path().to_string_lossy()))
        .with("build_id", move |i| build_id(i).map(|id| vesper_profile::hex(id)))
        .with("symbols", move |i| {
            rows[i].module.map(|module| match module.symbols() {
                SymbolSource::None => "none",
                SymbolSource::Exports => "exports",
                SymbolSource::SymbolTable => "symbol-table",
                SymbolSource::DebugInfo => "debug-info",
            })
        })
        .figures(report, move |i| &rows[i].figures)
}

fn lines<'r>(rows: &'r [LineRow<'r>], options: &'r Options, report: &'r Report<'r>) -> Sheet<'r> {
    Sheet::new(rows.len())
        .function(report, move |i| &rows[i].row)
        .with("file", move |i| rows[i].file)
        .with("line", move |i| rows[i].line)
        .figures(report, move |i| &rows[i].row.figures)
        .with("source", move |i| options.sources.get(rows[i].file?)?.line(rows[i].line?))
}

fn instructions<'r>(rows: &'r [InstructionRow<'r>], report: &'r Report<'r>) -> Sheet<'r> {
    Sheet::new(rows.len())
        .with("address", move |i| rows[i].address.map(|address| format!("{address:#x}")))
        .with("il_offset", move |i| rows[i].il_offset)
        .with("instruction", move |i| rows[i].disassembly)
        .function(report, move |i| &rows[i].row)
        .with("host", move |i| &*rows[i].host.name)
        .with("file", move |i| rows[i].file)
        .with("line", move |i| rows[i].line)
        .figures(report, move |i| &rows[i].row.figures)
}

fn marks<'r>(rows: &'r [MarkRow<'r>]) -> Sheet<'r> {
    Sheet::new(rows.len())
        .with("id", move |i| rows[i].mark.id)
        .with("text", move |i| &*rows[i].mark.text)
        .with("time_ns", move |i| rows[i].mark.time_ns)
        .with("occurrence", move |i| rows[i].occurrence.map(|nth| nth as u64))
        .with("cuts", move |i| rows[i].mark.cuts)
        .with("pid", move |i| rows[i].mark.process)
        .with("interval_ns", move |i| rows[i].interval_ns)
        .with("cpu_ns", move |i| rows[i].usage.cpu_ns)
        .with("resident_bytes", move |i| rows[i].usage.resident_bytes)
        .with("context_switches", move |i| rows[i].usage.context_switches)
        .with("read_bytes", move |i| rows[i].usage.read_bytes)
        .with("written_bytes", move |i| rows[i].usage.written_bytes)
}

fn processes<'r>(rows: &'r [ProcessRow<'r>], report: &'r Report<'r>) -> Sheet<'r> {
    let threads = move |i: usize| {
        let threads = rows[i].threads.iter().map(|row| {
            let thread = row.thread;
            let mut object = json!({"tid": thread.tid, "name": thread.name, "start_ns": thread.start_ns, "end_ns": thread.end_ns});
            for (metric, value) in report.profile.run.metrics.iter().zip(&row.values) {
 object[Field::total_name(metric)] = json!(value);
}
            object
        });
        threads.collect::<serde_json::Value>()
    };
    Sheet::new(rows.len())
        .with("depth", move |i| rows[i].depth as u64)
        .process(report, move |i| (rows[i].process, rows[i].parent_pid))
        .figures(report, move |i| &rows[i].figures)
        .with("threads", threads)
}

impl<'r> Sheet<'r> {
    /// `row` gives a process and its parent's pid.
    pub(super) fn process(
        self,
        report: &'r Report<'r>,
        row: impl Fn(usize) -> (&'r Process, Option<u32>) + Copy + 'r,
    ) -> Sheet<'r> {
        let process = move |i: usize| row(i).0;
        self.with("name", move |i| &*process(i).name)
            .with("pid", move |i| process(i).pid)
            .with("parent_pid", move |i| row(i).1)
            .with("id", move |i| process(i).id)
            .with("parent", move |i| process(i).parent)
            .with("executable", move |i| process(i).executable.as_deref())
            .with("arguments", move |i| {
                Some(&process(i).arguments).filter(|all| !all.is_empty()).map(|all| json!(all))
            })
            .with("start_ns", move |i| process(i).start_ns)
            .with("end_ns", move |i| process(i).end_ns)
            .with("cpu_ns", move |i| process(i).cpu_ns)
            .with("kernel_ns", move |i| process(i).kernel_ns)
            .with("exit_code", move |i| process(i).exit_code)
            .with("signal", move |i| process(i).signal)
            .with("replaced", move |i| process(i).replaced)
            .with("unknown", move |i| {
                let gaps = gaps::of_process(&report.profile.run, process(i));
                (!gaps.is_empty()).then(|| gaps.into_iter().collect::<serde_json::Value>())
            })
    }
}
