//! The three lists of an instrumented run, as one table so that their columns line up.

use vesper_analysis::{CallFigure, Extent, Rankings, Row, Source, Summary};

use super::LABEL_WIDTH;
use crate::quantity::whole_percent;
use crate::text::Text;
use crate::text::calls::marked;
use crate::text::page::{BOLD, DIM, HOT, PLAIN};
use crate::text::table::{Cell, Column, Table};

pub(crate) const RANKING_TITLES: [&str; 3] =
    ["Most Called Functions", "Functions With Most Individual Work", "Functions Taking Longest"];

/// A list's figures, each with its title. The first ranks it, and is shown as a share of `whole` too.
struct List<'l> {
    rows: &'l [Row<'l>],
    whole: u64,
    figures: Vec<(&'l str, Option<Source>)>,
}

impl Text<'_> {
    pub(super) fn rankings(&mut self, rankings: &Rankings) {
        let (report, probed) = (self.report, self.report.probed);
        let name = |metric: usize| &*report.profile.run.metrics[metric].name;
        let calls = ("calls", Some(Source::Calls(CallFigure::Count)));
        let mean = probed.elapsed.map(|_| ("mean", Some(Source::Calls(CallFigure::Mean))));
        let mut lists = vec![List {
            rows: &rankings.most_called,
            whole: probed.calls.map_or(0, |calls| report.totals[calls]),
            figures: [calls].into_iter().chain(mean).collect(),
        }];
        if let Some(metric) = rankings.metric {
            let sum = |metric, extent| (name(metric), Some(Source::Sum { metric, extent }));
            let beside = if Some(metric) == probed.elapsed { probed.application } else { probed.elapsed };
            let beside = beside.map_or(("", None), |beside| sum(beside, Extent::Exclusive));
            for (rows, extent, second) in [
                (&rankings.most_work, Extent::Exclusive, beside),
                (&rankings.longest, Extent::Inclusive, calls),
            ] {
                let counters = self.counters().filter(|&counter| counter != metric);
                let figures =
                    [sum(metric, extent), second].into_iter().chain(counters.map(|of| sum(of, extent)));
                lists.push(List { rows, whole: report.totals[metric], figures: figures.collect() });
            }
        }

        let figures = lists.iter().map(|list| list.figures.len()).max().unwrap_or(0);
        let mut columns = vec![
            Column::text("", RANKING_TITLES[1].len() + 4),
            Column::number(""),
            Column::number("").optional(2),
        ];
        columns.extend((1..figures).map(|_| Column::number("").optional(1)));
        columns.push(Column::text("", 18).optional(3));
        let mut table = Table::new(columns);
        for (list, title) in lists.iter().zip(RANKING_TITLES).filter(|(list, _)| !list.rows.is_empty()) {
            table.blank();
            let mut titles: Vec<Cell> =
                list.figures.iter().map(|(title, _)| Cell::text(*title).styled(DIM)).collect();
            titles.insert(1, Cell::text(""));
            table.row([Cell::text(title).styled(BOLD)].into_iter().chain(titles));
            for (rank, row) in list.rows.iter().enumerate() {
                table.row(self.ranked_cells(list, row, rank, figures));
            }
        }
        table.write_untitled(&mut self.page);
    }

    /// Where libraries crowd the user's functions out of the lists, as Rust's standard library does.
    pub(super) fn offer_just_my_code(&mut self, summary: &Summary) {
        let lists = summary.rankings.iter().filter(|_| !summary.own_code.is_empty());
        let rows = lists.flat_map(|lists| lists.most_called.iter().chain(&lists.most_work));
        let (mine, others): (Vec<&Row>, Vec<&Row>) = rows.partition(|row| row.function.is_mine());
        if others.len() > 3 * mine.len() {
            let offer = "`vesper report --just-my-code` lists only your functions.";
            self.page.labelled("Note", LABEL_WIDTH, offer, PLAIN);
        }
    }

    fn ranked_cells(&self, list: &List, row: &Row, rank: usize, figures: usize) -> Vec<Cell> {
        let source = |index: usize| list.figures.get(index).and_then(|&(_, source)| source);
        let figure =
            |index| source(index).map_or(Cell::text(""), |source| self.figure_cell(source, &row.figures));
        let share = source(0).and_then(|source| source.value(&row.figures));
        let share = Cell::text(share.map(|value| whole_percent(value, list.whole)).unwrap_or_default());
        let mut cells = vec![self.name_cell(row).styled(PLAIN).after("  "), figure(0)];
        let is_estimate =
            source(0).is_some_and(|source| source.rests_on_untimed_calls(&row.figures, self.report.probed));
        cells.push(marked(share.styled(if rank == 0 { HOT } else { PLAIN }), is_estimate));
        cells.extend((1..figures).map(figure));
        cells.push(Cell::path(self.place(row.function)));
        cells
    }
}
