//! The columns that a profile of contention adds to a view, and its view of its own.

use std::cmp::Reverse;

use vesper_analysis::{CallTree, Extent, Resources, Source, View};
use vesper_profile::LockMetric;

use super::Text;
use super::calls::Shown;
use super::page::{BOLD, DIM, Line};
use super::table::{Cell, Column, Table};
use crate::quantity::{count, counted, fine_duration};

pub(super) const CAUSED: &str =
    "Caused time is others' blocked time, on the path that then let go of the lock.";

pub(super) fn title(metric: LockMetric) -> &'static str {
    ["blocked", "waits", "caused", "idle", "idle waits"][metric as usize]
}

impl Text<'_> {
    pub(super) fn is_contention(&self) -> bool {
        self.report.profile.run.is_contention()
    }

    pub(super) fn lock_total(&self, metric: LockMetric) -> u64 {
        self.report.totals[metric as usize]
    }

    pub(super) fn lock_totals(&self) -> String {
        let waits = counted(self.lock_total(LockMetric::Contentions), "wait");
        let mut text = format!("{} blocked in {waits}", fine_duration(self.lock_total(LockMetric::Blocked)));
        match LockMetric::ALL[self.report.lead.metric] {
            LockMetric::Blocked => {}
            lead => text += &format!(", shares are of {} {}", self.amount(self.total()), title(lead)),
        }
        text
    }

    /// The leading metric is never dropped.
    pub(super) fn lock_figures(&self, extent: Extent, is_tree: bool) -> Vec<Shown> {
        let lead = LockMetric::ALL[self.report.lead.metric];
        let is_shown = |&metric: &LockMetric| match metric {
            LockMetric::Blocked | LockMetric::Contentions => true,
            _ if metric == lead => true,
            LockMetric::Caused => {
                self.lock_total(metric) > 0 && (!is_tree || matches!(self.report.view, View::Resources(_)))
            }
            LockMetric::Idle => self.lock_total(metric) > 0 && !is_tree,
            LockMetric::IdleWaits => false,
        };
        let shown = |metric: LockMetric| Shown {
            title: title(metric).to_owned(),
            source: Source::Sum { metric: metric as usize, extent },
            spareness: if metric == lead { 0 } else { 1 + metric as u8 / 2 },
        };
        LockMetric::ALL.into_iter().filter(is_shown).map(shown).collect()
    }

    pub(super) fn resources(&mut self, view: &Resources) {
        self.heading("Resources");
        let wants_idle =
            matches!(LockMetric::ALL[self.report.lead.metric], LockMetric::Idle | LockMetric::IdleWaits);
        let rows = view.tree.rows.iter().zip(&view.classes);
        let (shown, mut others): (Vec<_>, Vec<_>) =
            rows.partition(|(_, class)| class.is_some_and(|(_, class)| class.kind().is_lock()) != wants_idle);
        if !shown.is_empty() {
            let rows = shown.into_iter().map(|(row, _)| row.clone()).collect();
            self.tree(&CallTree { rows, options: view.tree.options.clone(), ..view.tree });
        }
        if wants_idle {
            return;
        }
        if self.lock_total(LockMetric::Caused) > 0 {
            self.footnote(CAUSED);
        }
        others.retain(|(node, _)| node.depth == 0);
        others.sort_by_key(|(node, _)| Reverse(node.row.figures.inclusive[LockMetric::Idle as usize]));
        if others.is_empty() {
            return;
        }
        self.page.blank();
        self.page.line(Line::of(BOLD, "Not contention").and(DIM, "  --metric idle shows the paths"));
        let columns = [Column::number("idle"), Column::number("waits"), Column::text("for", 40)];
        let mut table = Table::new(columns.into_iter().chain([Column::text("where", 24).optional(1)]));
        for (node, _) in others {
            let value = |metric: LockMetric| node.row.figures.inclusive[metric as usize];
            table.row([
                Cell::text(fine_duration(value(LockMetric::Idle))),
                Cell::text(count(value(LockMetric::IdleWaits))),
                Cell::text(&*node.row.function.name),
                Cell::path(self.place(node.row.function)),
            ]);
        }
        table.write(&mut self.page);
    }
}
