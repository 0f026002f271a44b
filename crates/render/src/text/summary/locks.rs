//! The summary of a profile of contention.

use vesper_analysis::{LockSummary, Row, WaitRow, lock_kind};
use vesper_profile::{ClassKind, LockMetric, NoticeKind, Thread};

use super::LABEL_WIDTH;
use crate::quantity::{amount, counted, fine_duration, whole_percent};
use crate::text::locks::title;
use crate::text::page::{BOLD, DIM, HOT, PLAIN, WARNING};
use crate::text::table::{Cell, Column, Table};
use crate::text::{Text, fit};

pub(crate) const LOCK_HEADINGS: [&str; 3] =
    ["Locks waited for most", "Waiting most", "Holding while others waited"];
const MOST_STUCK: usize = 4;

impl Text<'_> {
    pub(super) fn lock_summary(&mut self, locks: &LockSummary) {
        self.page.blank();
        let phrase = |time: LockMetric, count: LockMetric| {
            let (ns, waits) = (self.lock_total(time), self.lock_total(count));
            (ns > 0).then(|| format!("{} in {}", fine_duration(ns), counted(waits, "wait")))
        };
        let blocked = phrase(LockMetric::Blocked, LockMetric::Contentions).map(|text| {
            (
                "Blocked",
                format!("{text} for {}, summed over threads", counted(locks.contended as u64, "lock")),
            )
        });
        let idle = phrase(LockMetric::Idle, LockMetric::IdleWaits).map(|text| {
            ("Idle", format!("{text} for conditions, joins and the like, which is not contention"))
        });
        for (label, text) in blocked.into_iter().chain(idle) {
            self.page.labelled(label, LABEL_WIDTH, &text, PLAIN);
        }
        for row in locks.stuck.iter().take(MOST_STUCK) {
            self.page.labelled("Stuck", LABEL_WIDTH, &self.stuck(row), WARNING);
        }
        if let Some(more) = locks.stuck.len().checked_sub(MOST_STUCK).filter(|&more| more > 0) {
            let text = format!("{}; `--format json` lists all", counted(more as u64, "more thread"));
            self.page.labelled("Stuck", LABEL_WIDTH, &text, WARNING);
        }

        let mut table = Table::new([
            Column::text("", 36),
            Column::number(""),
            Column::number(""),
            Column::number("").optional(2),
            Column::text("", 16).optional(3),
            Column::text("", 24).optional(4),
        ]);
        let kinds =
            locks.locks.iter().map(|(row, class)| (row, Some(Cell::text(lock_kind(class)).styled(DIM))));
        self.lock_list(&mut table, LOCK_HEADINGS[0], LockMetric::Blocked, kinds);
        for (list, heading, metric) in [
            (&locks.waiters, LOCK_HEADINGS[1], LockMetric::Blocked),
            (&locks.holders, LOCK_HEADINGS[2], LockMetric::Caused),
        ] {
            let rows = list.iter().map(|work| {
                (&work.row, work.caller.map(|caller| Cell::name(&caller.name).after("for ").styled(DIM)))
            });
            self.lock_list(&mut table, heading, metric, rows);
        }
        table.write_untitled(&mut self.page);
        if locks.locks.first().is_some_and(|(_, class)| class.kind() == ClassKind::Semaphore) {
            self.page.blank();
            let text = "A semaphore counts as a lock, even if a thread only waits on it for work. `--thread` picks others.";
            self.page.labelled("Note", LABEL_WIDTH, text, PLAIN);
        }
    }

    /// Shares are of the blocked time, or of the caused time where that is more.
    fn lock_list<'r>(
        &self,
        table: &mut Table,
        heading: &str,
        metric: LockMetric,
        rows: impl Iterator<Item = (&'r Row<'r>, Option<Cell>)>,
    ) {
        let count = (metric == LockMetric::Blocked).then_some(LockMetric::Contentions);
        for (rank, (row, remark)) in rows.enumerate() {
            if rank == 0 {
                let titles =
                    [title(metric), "", count.map_or("", title)].map(|title| Cell::text(title).styled(DIM));
                table.blank();
                table.row([Cell::text(heading).styled(BOLD)].into_iter().chain(titles));
            }
            let value = |metric: LockMetric| row.figures.exclusive[metric as usize];
            let figure =
                |metric: LockMetric| amount(&self.report.profile.run, metric as usize, value(metric));
            // A filter can keep an unlock and leave out the waits that it ended.
            let whole = self.lock_total(LockMetric::Blocked).max(self.lock_total(metric));
            let share = whole_percent(value(metric), whole);
            let cells = [
                self.name_cell(row).styled(PLAIN).after("  "),
                Cell::text(figure(metric)),
                Cell::text(share).styled(if rank == 0 { HOT } else { PLAIN }),
                Cell::text(count.map(figure).unwrap_or_default()),
                Cell::path(self.place(row.function)),
            ];
            table.row(cells.into_iter().chain(remark));
        }
    }

    fn stuck(&self, row: &WaitRow) -> String {
        let name = |thread: &Thread| format!("{} ({})", thread.name, thread.tid);
        let length = fine_duration(row.wait.length_ns());
        let mut text =
            format!("{} was still waiting for {} after {length}", name(row.thread), row.resource.name);
        text.extend(row.function.map(|function| format!(", in {}", fit::brief_name(&function.name))));
        text.extend(row.file.map(|file| format!(" at {}", self.position(file, row.line))));
        text.extend(row.wait.holder_tid.map(|tid| {
            let mut threads = self.report.profile.threads.iter();
            let holder = threads.rfind(|thread| thread.process == row.thread.process && thread.tid == tid);
            format!("; {} had it", holder.map_or(format!("thread {tid}"), name))
        }));
        text
    }

    pub(super) fn lock_quality(&self) -> String {
        let report = self.report;
        let mut text = "every wait counted".to_owned();
        text.push_str(if report.profile.run.was_switched { " while switched on" } else { "" });
        if report.profile.quality.notices.iter().any(|notice| notice.kind() == NoticeKind::Warning) {
            text.push_str(" except as warned");
        }
        match (report.trust.truncated_samples, self.lock_total(LockMetric::Contentions)) {
            (_, 0) => text,
            (0, _) => text + ", all stacks whole",
            (cut, all) => format!("{text}, {} [truncated]", whole_percent(cut, all)),
        }
    }
}
