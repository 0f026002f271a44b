//! Views for a terminal.

pub(crate) mod build;
mod calls;
mod chain;
pub(crate) mod command;
mod diff;
pub(crate) mod fit;
mod flat;
mod heap;
mod instructions;
mod lines;
mod locks;
mod marks;
mod page;
pub(crate) mod processes;
pub(crate) mod prose;
mod slowest;
mod summary;
mod table;
mod trees;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use vesper_analysis::{Doubt, Extent, Figures, Function, MarkName, Report, Row, Source, View};

use crate::quantity::{amount, amount_title, counted, moment, named_amount, percent};
use crate::{Options, Terminal, advice};
pub use diff::diff_text;
pub(crate) use diff::plain_chain;
use page::{BOLD, DIM, HOT, PLAIN, Page};
pub(crate) use summary::{LOCK_HEADINGS, RANKING_TITLES, TYPE_HEADINGS, heap_list_heading};
use table::{Cell, Column};

/// Of the total. A row with this much work of its own stands out.
const HOT_SHARE: f64 = 0.1;

pub fn to_text(report: &Report, options: &Options, terminal: Terminal) -> String {
    let mut text = Text { report, options, page: Page::new(terminal), doubts: RefCell::default() };
    match &report.view {
        View::Summary(summary) => text.summary(summary),
        View::Functions(rows) => text.functions(rows),
        View::CallTree(tree) => text.call_tree(tree),
        View::HotPath(hot) => text.hot_path(hot),
        View::CallerCallee(calls) => text.caller_callee(calls),
        View::Modules(rows) => text.modules(rows),
        View::Lines(rows) => text.lines(rows),
        View::Instructions(rows) => text.instructions(rows),
        View::Processes(rows) => text.processes(rows),
        View::Build(build) => text.build(build),
        View::Marks(marks) => text.marks(marks),
        View::Slowest(view) => text.slowest(view),
        View::Allocations(view) => text.allocations(view),
        View::Resources(view) => text.resources(view),
        View::Lifetimes(rows) => text.lifetimes(rows),
    }
    if !matches!(report.view, View::Summary(_) | View::Build(_)) {
        text.note_open_calls();
        text.note_doubts();
    }
    text.page.finish()
}

/// A page being written. Each view adds its methods; those here are shared.
struct Text<'r> {
    report: &'r Report<'r>,
    options: &'r Options,
    page: Page,
    /// Why figures on the page were marked.
    doubts: RefCell<BTreeSet<Doubt>>,
}

impl Text<'_> {
    /// Any other method has columns of its own.
    fn is_of_samples(&self) -> bool {
        !self.is_instrumented() && !self.is_memory() && !self.is_contention()
    }

    fn total(&self) -> u64 {
        self.report.totals[self.report.lead.metric]
    }

    fn inclusive(&self, figures: &Figures) -> u64 {
        figures.inclusive[self.report.lead.metric]
    }

    fn exclusive(&self, figures: &Figures) -> u64 {
        // The metric also holds the calls of hidden and folded functions.
        let is_calls = self.report.probed.calls == Some(self.report.lead.metric);
        if is_calls { figures.calls.count } else { figures.exclusive[self.report.lead.metric] }
    }

    fn amount(&self, value: u64) -> String {
        amount(&self.report.profile.run, self.report.lead.metric, value)
    }

    fn amount_title(&self) -> &str {
        amount_title(&self.report.profile.run, self.report.lead.metric)
    }

    /// The view's title, and what its percentages are of.
    fn heading(&mut self, title: &str) {
        let run = &self.report.profile.run;
        let samples = counted(advice::samples(self.report), "sample");
        let whole = named_amount(run, 0, self.report.totals[0]);
        let mut scope = match &run.sampling {
            _ if self.is_instrumented() => self.call_totals(),
            _ if self.is_memory() => self.heap_totals(),
            _ if self.is_contention() => self.lock_totals(),
            _ if run.counts_waiting() => {
                format!("{samples}, {whole} of the threads' wall time")
            }
            Some(sampling) if sampling.event == "cpu" && sampling.includes_kernel => {
                format!("{samples}, {whole} of CPU time")
            }
            Some(sampling) if sampling.event == "cpu" => format!("{samples}, {whole} of user CPU time"),
            _ if !run.counts_samples() || run.metrics.len() == 1 && run.sampling.is_none() => whole,
            _ => format!("{samples}, {whole}"),
        };
        scope.push_str(if run.was_switched { ", while switched on" } else { "" });
        self.scoped_heading(title, scope);
    }

    fn scoped_heading(&mut self, title: &str, mut scope: String) {
        scope.extend(self.filters().iter().map(|filter| format!(", {filter}")));
        scope.push_str(if self.report.just_my_code { ", just my code" } else { "" });
        self.page.labelled(title, page::width(title) + 2, &scope, DIM);
        self.page.blank();
    }

    /// The filters in force, as phrases.
    fn filters(&self) -> Vec<String> {
        let named = self
            .options
            .invocation
            .filters
            .iter()
            .filter(|(flag, _)| ["--process", "--thread"].contains(flag));
        let bound = |wanted: &str, ns: u64| {
            let mut filters = self.options.invocation.filters.iter();
            match filters.find(|(flag, value)| *flag == wanted && value.starts_with(MarkName::PREFIX)) {
                Some((_, mark)) => format!("{mark} ({})", moment(ns)),
                None => moment(ns),
            }
        };
        let range = (self.report.range).map(|range| {
            format!("from {} to {}", bound("--from", range.from_ns), bound("--to", range.to_ns))
        });
        let profile = self.report.profile;
        let run = (!profile.reruns.is_empty())
            .then(|| format!("run {} of {}", profile.run_number(), profile.runs().count()));
        run.into_iter()
            .chain(named.map(|(flag, value)| format!("{} {value}", &flag[2..])))
            .chain(range)
            .collect()
    }

    fn footnote(&mut self, text: &str) {
        self.page.blank();
        self.page.labelled("", 0, text, DIM);
    }

    fn note_omitted(&mut self, omitted: usize, noun: &str) {
        if omitted > 0 {
            self.footnote(&format!(
                "{} not shown; --limit 0 shows all.",
                counted(omitted as u64, &format!("more {noun}"))
            ));
        }
    }

    fn share_cell(&self, value: u64) -> Cell {
        if value == 0 { Cell::text("·").styled(DIM) } else { Cell::text(percent(value, self.total())) }
    }

    fn total_cell(&self, figures: &Figures) -> Cell {
        Source::Sum { metric: self.report.lead.metric, extent: Extent::Inclusive }.value(figures).map_or_else(
            calls::unknown,
            |total| {
                calls::marked(
                    self.share_cell(total),
                    total > 0 && self.doubts_share(figures, Extent::Inclusive),
                )
            },
        )
    }

    fn own_cell(&self, figures: &Figures) -> Cell {
        let own = self.exclusive(figures);
        let cell =
            calls::marked(self.share_cell(own), own > 0 && self.doubts_share(figures, Extent::Exclusive));
        if own > 0 && own as f64 >= HOT_SHARE * self.total() as f64 { cell.styled(HOT) } else { cell }
    }

    /// The columns that flat views start with: two shares, then an exclusive amount for each metric.
    fn figure_columns(&self) -> Vec<Column> {
        if !self.is_of_samples() {
            let shares = [Column::number("own"), Column::number("total").optional(1)];
            return shares.into_iter().chain(self.call_columns(&self.list_figures())).collect();
        }
        let run = &self.report.profile.run;
        let amounts = (0..run.metrics.len()).map(|metric| {
            let spareness = if metric == self.report.lead.metric { 2 } else { 3 };
            Column::number(&format!("own {}", amount_title(run, metric))).optional(spareness)
        });
        [Column::number("own"), Column::number("total")].into_iter().chain(amounts).collect()
    }

    fn figure_cells(&self, figures: &Figures) -> Vec<Cell> {
        if !self.is_of_samples() {
            let shares = [self.own_cell(figures), self.total_cell(figures)];
            return shares.into_iter().chain(self.call_cells(&self.list_figures(), figures)).collect();
        }
        let amounts = figures.exclusive.iter().enumerate().map(|(metric, &value)| match value {
            0 => Cell::text("·").styled(DIM),
            _ => Cell::text(amount(&self.report.profile.run, metric, value)),
        });
        [self.own_cell(figures), self.share_cell(self.inclusive(figures))]
            .into_iter()
            .chain(amounts)
            .collect()
    }

    fn name_cell(&self, row: &Row) -> Cell {
        let style = if row.function.is_mine() { BOLD } else { PLAIN };
        let note = match row.function.inlined_at {
            _ if row.inlined => " (inlined)".to_owned(),
            0 => String::new(),
            places => format!(" (+{places} inlined)"),
        };
        Cell::name(&row.function.name).with_note(note).styled(style)
    }

    /// Where a function is: its shared library, or its file and line, or else its module.
    fn place(&self, function: &Function) -> String {
        let module = function.module.map(|module| module.name()).unwrap_or_default();
        match (module.split_once(".so"), function.file) {
            _ if function.is_nameless() => String::new(),
            (Some((library, _)), _) if !function.is_mine() => library.to_owned(),
            (_, Some(file)) => self.position(file, function.line),
            (_, None) => module.into_owned(),
        }
    }

    fn position(&self, file: &str, line: Option<u32>) -> String {
        let path = self.options.sources.get(file).map_or(Path::new(file), |source| &source.path);
        let short = self.relative(path).unwrap_or_else(|| {
            // Enough of a library's path to know it by, as in `slice/iter.rs`.
            let start = file.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
            file[start..].to_owned()
        });
        line.map_or(short.clone(), |line| format!("{short}:{line}"))
    }

    fn relative(&self, path: &Path) -> Option<String> {
        let folder = self.options.folder.as_ref().filter(|folder| folder.parent().is_some())?;
        // A profile's source paths are text.
        let (path, folder) = (path.to_string_lossy(), folder.to_string_lossy());
        Some(Path::new(&*path).strip_prefix(&*folder).ok()?.display().to_string())
    }
}
