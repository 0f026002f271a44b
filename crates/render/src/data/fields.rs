//! The fields of each view's rows. Their names are a contract, which `docs/reports.md` lists.

use serde_json::json;
use vesper_analysis::{
    Extent, Figures, HotPath, InstructionRow, LineRow, ModuleRow, ProcessRow, Report, Row, Summary, TreeRow,
    View,
};
use vesper_profile::{Metric, SymbolSource};

use super::Sheet;
use crate::Options;

pub(super) fn sheet<'r>(report: &'r Report<'r>, options: &'r Options) -> Sheet<'r> {
    let metrics = &report.profile.run.metrics;
    match &report.view {
        View::Summary(summary) => summary_lists(summary, metrics),
        View::Functions(rows) => {
            Sheet::new(options.limited(rows).len()).function_row(metrics, move |i| &rows[i])
        }
        View::CallTree(tree) => call_tree(&tree.rows, tree.options.fold.is_some(), metrics),
        View::HotPath(hot) => hot_path(hot, metrics),
        View::CallerCallee(calls) => Sheet::new(calls.rows.len())
            .with("role", move |i| calls.rows[i].role.name())
            .function_row(metrics, move |i| &calls.rows[i].row),
        View::Modules(rows) => modules(options.limited(rows), metrics),
        View::Lines(rows) => lines(options.limited(rows), options, metrics),
        View::Instructions(rows) => instructions(options.limited(rows), metrics),
        View::Processes(rows) => processes(options.limited(rows), metrics),
    }
}

impl<'r> Sheet<'r> {
    fn function_row(self, metrics: &[Metric], row: impl Fn(usize) -> &'r Row<'r> + Copy + 'r) -> Sheet<'r> {
        self.function(row)
            .with("file", move |i| row(i).function.file)
            .with("line", move |i| row(i).function.line)
            .figures(metrics, move |i| &row(i).figures)
    }

    fn function(self, row: impl Fn(usize) -> &'r Row<'r> + Copy + 'r) -> Sheet<'r> {
        self.with("function", move |i| &*row(i).function.name)
            .with("inlined", move |i| row(i).inlined)
            .with("module", move |i| row(i).function.module.map(|module| module.name()))
    }

    fn figures(
        mut self,
        metrics: &[Metric],
        figures: impl Fn(usize) -> &'r Figures + Copy + 'r,
    ) -> Sheet<'r> {
        let mut estimated = Vec::new();
        for (index, metric) in metrics.iter().enumerate() {
            let [inclusive, exclusive] =
                [Extent::Inclusive, Extent::Exclusive].map(|extent| extent.field(metric));
            self = self
                .with(&inclusive, move |i| figures(i).inclusive[index])
                .with(&exclusive, move |i| figures(i).exclusive[index]);
            if metric.estimated {
                estimated.extend([inclusive, exclusive]);
            }
        }
        self.with("estimated", move |_| json!(estimated))
    }
}

/// The summary as one table, for CSV.
fn summary_lists<'r>(summary: &'r Summary<'r>, metrics: &[Metric]) -> Sheet<'r> {
    let own = summary.own_code.len();
    let row = move |i: usize| {
        summary.own_code.get(i).map_or_else(|| &summary.most_work[i - own].row, |own| &own.row)
    };
    Sheet::new(own + summary.most_work.len())
        .with("list", move |i| if i < own { "own_code" } else { "most_work" })
        .function_row(metrics, row)
}

/// The summary's lists, each with its name, for JSON.
pub(super) fn summary_sheets<'r>(
    summary: &'r Summary<'r>,
    metrics: &[Metric],
) -> [(&'static str, Sheet<'r>); 3] {
    let (own, work) = (&summary.own_code, &summary.most_work);
    let own_code = Sheet::new(own.len())
        .function_row(metrics, move |i| &own[i].row)
        .with("library", move |i| own[i].library.map(|(function, _)| &*function.name));
    let most_work = Sheet::new(work.len())
        .function_row(metrics, move |i| &work[i].row)
        .with("caller", move |i| work[i].caller.map(|function| &*function.name));
    [("own_code", own_code), ("most_work", most_work), ("hot_path", hot_path(&summary.hot_path, metrics))]
}

fn call_tree<'r>(rows: &'r [TreeRow<'r>], is_folded: bool, metrics: &[Metric]) -> Sheet<'r> {
    let sheet = Sheet::new(rows.len())
        .with("depth", move |i| rows[i].depth as u64)
        .function_row(metrics, move |i| &rows[i].row);
    let folded =
        move |i: usize| rows[i].folded.iter().map(|function| &*function.name).collect::<serde_json::Value>();
    if is_folded { sheet.with("folded", folded) } else { sheet }
}

fn hot_path<'r>(hot: &'r HotPath<'r>, metrics: &[Metric]) -> Sheet<'r> {
    let length = hot.path.len();
    Sheet::new(length + hot.branches.len())
        .with("depth", move |i| i.min(length) as u64)
        .function_row(metrics, move |i| hot.path.get(i).unwrap_or_else(|| &hot.branches[i - length]))
        .with("on_path", move |i| i < length)
}

fn modules<'r>(rows: &'r [ModuleRow<'r>], metrics: &[Metric]) -> Sheet<'r> {
    let build_id = move |i: usize| rows[i].module.map(|module| &module.build_id).filter(|id| !id.is_empty());
    Sheet::new(rows.len())
        .with("module", move |i| &*rows[i].name)
        .with("path", move |i| rows[i].module.map(|module| module.path().to_string_lossy()))
        .with("build_id", move |i| {
            build_id(i).map(|id| id.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
        })
        .with("symbols", move |i| {
            rows[i].module.map(|module| match module.symbols() {
                SymbolSource::None => "none",
                SymbolSource::Exports => "exports",
                SymbolSource::SymbolTable => "symbol-table",
                SymbolSource::DebugInfo => "debug-info",
            })
        })
        .figures(metrics, move |i| &rows[i].figures)
}

fn lines<'r>(rows: &'r [LineRow<'r>], options: &'r Options, metrics: &[Metric]) -> Sheet<'r> {
    Sheet::new(rows.len())
        .function(move |i| &rows[i].row)
        .with("file", move |i| rows[i].file)
        .with("line", move |i| rows[i].line)
        .figures(metrics, move |i| &rows[i].row.figures)
        .with("source", move |i| options.sources.get(rows[i].file?)?.line(rows[i].line?))
}

fn instructions<'r>(rows: &'r [InstructionRow<'r>], metrics: &[Metric]) -> Sheet<'r> {
    Sheet::new(rows.len())
        .with("address", move |i| rows[i].address.map(|address| format!("{address:#x}")))
        .with("instruction", move |i| rows[i].disassembly)
        .function(move |i| &rows[i].row)
        .with("host", move |i| &*rows[i].host.name)
        .with("file", move |i| rows[i].file)
        .with("line", move |i| rows[i].line)
        .figures(metrics, move |i| &rows[i].row.figures)
}

fn processes<'r>(rows: &'r [ProcessRow<'r>], metrics: &'r [Metric]) -> Sheet<'r> {
    let process = move |i: usize| rows[i].process;
    let threads = move |i: usize| {
        let threads = rows[i].threads.iter().map(|row| {
            let thread = row.thread;
            let mut object = json!({"tid": thread.tid, "name": thread.name, "start_ns": thread.start_ns, "end_ns": thread.end_ns});
            metrics.iter().zip(&row.values).for_each(|(metric, value)| object[&metric.name] = json!(value));
            object
        });
        threads.collect::<serde_json::Value>()
    };
    Sheet::new(rows.len())
        .with("depth", move |i| rows[i].depth as u64)
        .with("name", move |i| &*process(i).name)
        .with("pid", move |i| process(i).pid)
        .with("parent_pid", move |i| rows[i].parent_pid)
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
        .figures(metrics, move |i| &rows[i].figures)
        .with("threads", threads)
}
