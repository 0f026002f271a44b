//! The summary of a memory profile.

use vesper_analysis::{ClassRow, HeapList, HeapPoint, HeapSummary};
use vesper_profile::HeapMetric;

use super::LABEL_WIDTH;
use crate::quantity::{moment, whole_percent};
use crate::text::Text;
use crate::text::heap::title;
use crate::text::page::{BARS, BOLD, DIM, HOT, Line, PLAIN};
use crate::text::table::{Cell, Column, Table};

pub(crate) const TYPE_HEADINGS: [&str; 2] = ["Types with most bytes", "Types with most instances"];
const CHART_WIDTH: usize = 48;
/// With fewer points a chart would show steps that are only the looks.
const LEAST_POINTS: usize = 5;

impl Text<'_> {
    pub(super) fn heap_summary(&mut self, heap: &HeapSummary, processes: usize) {
        if self.report.totals.iter().all(|&total| total == 0) {
            return;
        }
        self.page.blank();
        for (label, text) in self.heap_facts(heap, processes) {
            self.page.labelled(label, LABEL_WIDTH, &text, PLAIN);
        }
        self.page.hanging("Heap", LABEL_WIDTH, chart(&heap.sizes));
        let mut table = Table::new([
            Column::text("", 30),
            Column::number(""),
            Column::number(""),
            Column::number("").optional(2),
            Column::text("", 16).optional(3),
            Column::text("", 24).optional(4),
        ]);
        heap.lists
            .iter()
            .filter(|list| !list.rows.is_empty())
            .for_each(|list| self.heap_list(&mut table, list));
        self.type_list(&mut table, TYPE_HEADINGS[0], &heap.types_by_bytes, HeapMetric::Bytes);
        self.type_list(&mut table, TYPE_HEADINGS[1], &heap.types_by_instances, HeapMetric::Allocations);
        table.write_untitled(&mut self.page);
    }

    fn heap_facts(&self, heap: &HeapSummary, processes: usize) -> Vec<(&'static str, String)> {
        let total = |metric| self.heap_amount(metric, self.heap_total(metric));
        let short_lived = match self.heap_total(HeapMetric::ShortLived) {
            0 => String::new(),
            some => {
                format!(", {} short-lived", whole_percent(some, self.heap_total(HeapMetric::Allocations)))
            }
        };
        let highest =
            heap.sizes.iter().rev().max_by_key(|point| point.highest_bytes).copied().unwrap_or_default();
        let mut peak = self.heap_amount(HeapMetric::PeakBytes, highest.highest_bytes);
        peak += &format!(" by {}", moment(highest.time_ns));
        let is_unwritten = self.report.profile.lacks_live_figures();
        if processes > 1 && !is_unwritten && !peak.starts_with(&total(HeapMetric::PeakBytes)) {
            peak += &format!(" (the processes' own peaks add up to {})", total(HeapMetric::PeakBytes));
        }
        let noun = if self.heap_total(HeapMetric::LiveAllocations) == 1 { "block" } else { "blocks" };
        let blocks = format!("{} {noun}", total(HeapMetric::LiveAllocations));
        let mut live = format!("{} at the end, in {blocks}", total(HeapMetric::LiveBytes));
        if is_unwritten {
            live = "not known yet: it is written when a process or the recording ends".to_owned();
        } else if self.report.ends_at_mark {
            live = format!("of that, {} at the mark, and {live}", total(HeapMetric::HeldBytes));
        }
        let mut facts = vec![
            ("Allocated", format!("{}{short_lived}", self.heap_totals())),
            ("Live", live),
            ("Peak", peak),
        ];
        if self.heap_total(HeapMetric::MappedBytes) > 0 {
            let (all, live) = (total(HeapMetric::MappedBytes), total(HeapMetric::LiveMappedBytes));
            facts.push((
                "Mapped",
                format!("{all} by anonymous mmap, apart from the above; {live} at the end"),
            ));
        }
        facts
    }

    fn heap_list(&self, table: &mut Table, list: &HeapList) {
        let (heading, beside) = heap_list_heading(list.metric);
        list_heading(table, heading, [list.metric, beside]);
        for (rank, work) in list.rows.iter().enumerate() {
            let figures = self.ranked_figures(&work.row.figures.exclusive, [list.metric, beside], rank);
            let caller = work.caller.map(|caller| Cell::name(&caller.name).after("for ").styled(DIM));
            let name = self.name_cell(&work.row).styled(PLAIN).after("  ");
            table.row(
                [name]
                    .into_iter()
                    .chain(figures)
                    .chain([Cell::path(self.place(work.row.function))])
                    .chain(caller),
            );
        }
    }

    fn type_list(&self, table: &mut Table, heading: &str, rows: &[ClassRow], metric: HeapMetric) {
        let beside = if metric == HeapMetric::Bytes { HeapMetric::Allocations } else { HeapMetric::Bytes };
        if !rows.is_empty() {
            list_heading(table, heading, [metric, beside]);
        }
        for (rank, row) in rows.iter().enumerate() {
            let figures = self.ranked_figures(&row.row.figures.inclusive, [metric, beside], rank);
            table.row([Cell::name(&row.row.function.name).after("  ")].into_iter().chain(figures));
        }
    }

    fn ranked_figures(&self, values: &[u64], [metric, beside]: [HeapMetric; 2], rank: usize) -> [Cell; 3] {
        let figure = |metric: HeapMetric| match values[metric as usize] {
            0 => self.share_cell(0),
            value => Cell::text(self.heap_amount(metric, value)),
        };
        let share = Cell::text(whole_percent(values[metric as usize], self.heap_total(metric)));
        [figure(metric), share.styled(if rank == 0 { HOT } else { PLAIN }), figure(beside)]
    }
}

fn list_heading(table: &mut Table, heading: &str, [metric, beside]: [HeapMetric; 2]) {
    let short = |metric| if metric == HeapMetric::LiveAllocations { "blocks" } else { title(metric) };
    let titles = [short(metric), "", short(beside)].map(|title| Cell::text(title).styled(DIM));
    table.blank();
    table.row([Cell::text(heading).styled(BOLD)].into_iter().chain(titles));
}

/// The heap's size over time. Each bar is the most in its stretch.
fn chart(points: &[HeapPoint]) -> Option<Line> {
    let (Some(first), Some(last), LEAST_POINTS..) = (points.first(), points.last(), points.len()) else {
        return None;
    };
    let heights = HeapPoint::heights(points, first.time_ns..last.time_ns, CHART_WIDTH);
    let step = heights.iter().max().map_or(0, |highest| highest / BARS.len() as u64) + 1;
    let bars: String = heights.into_iter().map(|height| BARS[(height / step) as usize]).collect();
    Some(Line::of(PLAIN, &bars).and(DIM, &format!("  to {}", moment(last.time_ns))))
}

/// With the metric that is shown beside the one that ranks the list.
pub(crate) fn heap_list_heading(metric: HeapMetric) -> (&'static str, HeapMetric) {
    match metric {
        HeapMetric::Bytes => ("Allocating most bytes", HeapMetric::Allocations),
        HeapMetric::Allocations => ("Allocating most often", HeapMetric::ShortLived),
        HeapMetric::PeakBytes => ("Live at the peak", HeapMetric::Bytes),
        HeapMetric::LiveBytes | HeapMetric::LiveAllocations => {
            ("Live at the end", HeapMetric::LiveAllocations)
        }
        HeapMetric::HeldBytes => ("Live at the mark", HeapMetric::LiveBytes),
        HeapMetric::ShortLived => ("Most short-lived", HeapMetric::Allocations),
        HeapMetric::MappedBytes | HeapMetric::LiveMappedBytes => {
            ("Mapping most", HeapMetric::LiveMappedBytes)
        }
    }
}
