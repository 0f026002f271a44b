//! The columns that a memory profile adds to a view, and its two views of its own.

use vesper_analysis::{Allocations, ClassRow, Extent, Source};
use vesper_profile::{ClassKind, HeapMetric, NoticeKind};

use super::Text;
use super::calls::{Shown, marked};
use super::table::{Cell, Column, Table};
use crate::quantity::{amount, bytes, count, counted};

const WIDTH_FOR_MORE: usize = 100;

pub(super) fn title(metric: HeapMetric) -> &'static str {
    match metric {
        HeapMetric::Bytes => "bytes",
        HeapMetric::Allocations => "allocs",
        HeapMetric::LiveBytes => "at end",
        HeapMetric::LiveAllocations => "blocks at end",
        HeapMetric::PeakBytes => "at peak",
        HeapMetric::ShortLived => "short-lived",
        HeapMetric::HeldBytes => "at mark",
        HeapMetric::MappedBytes => "mapped",
        HeapMetric::LiveMappedBytes => "mapped at end",
    }
}

impl Text<'_> {
    pub(super) fn is_memory(&self) -> bool {
        self.report.profile.run.is_memory()
    }

    pub(super) fn heap_total(&self, metric: HeapMetric) -> u64 {
        self.report.totals[metric as usize]
    }

    /// Whether it comes from sampled allocations.
    pub(super) fn is_sampled(&self, metric: usize) -> bool {
        self.is_memory() && self.report.profile.run.metrics[metric].estimated
    }

    /// With a mark if it is an estimate.
    pub(super) fn heap_amount(&self, metric: HeapMetric, value: u64) -> String {
        let mark = if value > 0 && self.is_sampled(metric as usize) { "~" } else { "" };
        format!("{mark}{}", amount(&self.report.profile.run, metric as usize, value))
    }

    pub(super) fn heap_totals(&self) -> String {
        let total = |metric| self.heap_amount(metric, self.heap_total(metric));
        let noun = if self.heap_total(HeapMetric::Allocations) == 1 { "allocation" } else { "allocations" };
        let mut text = format!("{} in {} {noun}", total(HeapMetric::Bytes), total(HeapMetric::Allocations));
        let lead = HeapMetric::ALL[self.report.lead.metric];
        if lead != HeapMetric::Bytes && !matches!(self.report.view, vesper_analysis::View::Summary(_)) {
            text += &format!(", shares are of {} {}", total(lead), title(lead));
        }
        text
    }

    pub(super) fn sampling_note(&self) -> Option<String> {
        let period = self.report.profile.run.period_bytes?;
        Some(format!("~ marks an estimate, from one sample in every {}.", bytes(period)))
    }

    /// The leading metric is never dropped. A tree, which drops nothing, gets only what fits.
    pub(super) fn heap_figures(&self, extent: Extent, is_tree: bool) -> Vec<Shown> {
        let stays = if self.report.ends_at_mark { HeapMetric::HeldBytes } else { HeapMetric::LiveBytes };
        let mut metrics = vec![
            (HeapMetric::Bytes, 1),
            (HeapMetric::Allocations, 1),
            (HeapMetric::PeakBytes, 4),
            (stays, 2),
            (HeapMetric::ShortLived, 5),
        ];
        metrics
            .extend((self.heap_total(HeapMetric::MappedBytes) > 0).then_some((HeapMetric::MappedBytes, 5)));
        let lead = HeapMetric::ALL[self.report.lead.metric];
        match metrics.iter_mut().find(|(metric, _)| *metric == lead) {
            Some((_, spareness)) => *spareness = 0,
            None => metrics.insert(0, (lead, 0)),
        }
        let most = if self.page.width < WIDTH_FOR_MORE { 1 } else { 4 };
        metrics.retain(|&(_, spareness)| !is_tree || spareness <= most);
        let shown = |(metric, spareness): (HeapMetric, u8)| Shown {
            title: title(metric).to_owned(),
            source: Source::Sum { metric: metric as usize, extent },
            spareness,
        };
        metrics.into_iter().map(shown).collect()
    }

    pub(super) fn allocations(&mut self, view: &Allocations) {
        let has_types = view.classes.iter().flatten().any(|(_, class)| class.kind() == ClassKind::Type);
        self.heading(if has_types { "Allocations by type" } else { "Allocations by size" });
        self.tree(&view.tree);
        self.page.blank();
        self.hot_line(&view.hot_path, false, true);
    }

    pub(super) fn lifetimes(&mut self, rows: &[ClassRow]) {
        self.heading("Lifetimes");
        let shown = self.options.limited(rows);
        let has_types = rows.iter().any(|row| row.class.kind() == ClassKind::Type);
        let mut columns = vec![Column::number("instances"), Column::number("bytes")];
        columns.extend(["died in gen 0", "gen 1", "gen 2", "large"].map(Column::number));
        columns
            .extend([Column::number("short-lived").optional(1), Column::number("freed later").optional(2)]);
        columns.extend([Column::number("alive at end"), Column::number("their bytes").optional(3)]);
        columns.push(Column::text(if has_types { "type" } else { "size" }, 30));
        let mut table = Table::new(columns);
        let is_written = !self.report.profile.lacks_live_figures();
        for row in shown {
            let is_estimate = self.is_sampled(HeapMetric::Allocations as usize);
            let cell = |value: Option<u64>, text: fn(u64) -> String| match value {
                None => Cell::text(""),
                Some(0) => self.share_cell(0),
                Some(value) => marked(Cell::text(text(value)), is_estimate),
            };
            let [all, short_lived, alive] =
                [HeapMetric::Allocations, HeapMetric::ShortLived, HeapMetric::LiveAllocations]
                    .map(|it| row.get(it));
            let native = |value| Some(value).filter(|_| row.class.kind() != ClassKind::Type);
            let mut cells = vec![cell(Some(all), count), cell(Some(row.get(HeapMetric::Bytes)), bytes)];
            cells.extend(
                (0..4).map(|generation| cell(row.deaths.map(|all| all[generation].instances), count)),
            );
            cells.extend([
                cell(native(short_lived), count),
                cell(
                    native(all.saturating_sub(short_lived).saturating_sub(alive)).filter(|_| is_written),
                    count,
                ),
                cell(is_written.then_some(alive), count),
                cell(is_written.then_some(row.get(HeapMetric::LiveBytes)), bytes),
                Cell::name(&row.row.function.name),
            ]);
            table.row(cells);
        }
        table.write(&mut self.page);
        self.note_omitted(rows.len() - shown.len(), if has_types { "type" } else { "size" });
        if has_types
            && !self.report.profile.heap.deaths.is_empty()
            && rows.iter().all(|row| row.deaths.is_none())
        {
            self.footnote("Generations are known only for whole processes, so they are left out.");
        }
    }

    pub(super) fn heap_quality(&self) -> String {
        let (report, all) = (self.report, self.heap_total(HeapMetric::Allocations));
        let mut text = match report.trust.margin() {
            _ if all == 0 => return "no allocations".to_owned(),
            Some(margin) => format!("{} (±{margin:.1} points)", counted(report.trust.stacks, "sample")),
            None => "every allocation counted".to_owned(),
        };
        text.push_str(if report.profile.run.was_switched { " while switched on" } else { "" });
        let mut notices = report.profile.quality.notices.iter();
        if report.trust.margin().is_none() && notices.any(|notice| notice.kind() == NoticeKind::Warning) {
            text.push_str(" except as warned");
        }
        text += &match report.trust.truncated_samples {
            0 => ", all stacks whole".to_owned(),
            cut => format!(", {} [truncated]", crate::quantity::whole_percent(cut, all)),
        };
        text.extend(self.sampling_note().map(|note| format!(". {note}")));
        text
    }
}
