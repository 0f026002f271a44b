use vesper_analysis::{CallFigure, Extent, SlowCall, SlowRow, Slowest, Source};

use super::Text;
use super::calls::marked;
use super::chain::{Chain, repeats};
use super::page::{BOLD, DIM, HOT, Line, PLAIN};
use super::table::{Cell, Column, Table};
use super::trees::Guides;
use crate::quantity::{count, counted, fine_duration, moment};
use crate::single_calls::{difference, headline, spread, times_typical, untimed_note};

const LABEL_WIDTH: usize = 10;

/// A recursion of more turns than this is shown as one.
const MOST_TURNS: usize = 3;

impl Text<'_> {
    pub(super) fn slowest(&mut self, view: &Slowest) {
        self.scoped_heading("Slowest calls", self.report.profile.run.slowest().join("; "));
        let numbered: Vec<(usize, &SlowCall)> = view.calls.iter().enumerate().collect();
        let most_trees = self.options.limit.unwrap_or(1);
        for calls in numbered.chunk_by(|one, next| one.1.function.id == next.1.function.id) {
            let function = calls[0].1.function;
            let all = view.functions.iter().find(|row| row.function.id == function.id);
            let figures = all.map(|row| format!("  {}", spread(row, self.report.probed))).unwrap_or_default();
            self.page.blank();
            self.page.line(
                Cell::name(&function.name).styled(BOLD).fitted(self.page.width / 2).and(PLAIN, &figures),
            );
            let slow = || calls.iter().filter(|(_, call)| call.rank > 0);
            for &(index, call) in slow().take(most_trees) {
                self.slow_call(call, &Vec::from_iter(view.rows.iter().filter(|row| row.call == index)));
            }
            self.page.blank();
            self.call_list(slow().chain(calls.iter().filter(|(_, call)| call.rank == 0)).map(|it| it.1));
        }
        let mut notes = Vec::new();
        if view.calls.iter().any(|call| call.rank == 0) {
            notes.push("The typical call is the median of a random sample.".to_owned());
        }
        if let Some(trim) = view.trim.filter(|_| view.trimmed > 0) {
            notes.push(format!("Subtrees under {trim}% of their call are trimmed (--no-trim)."));
        }
        if view.calls.iter().any(|call| call.rank > most_trees) {
            notes.push("--limit 0 shows each call's tree.".to_owned());
        }
        notes.extend(untimed_note(view));
        self.footnote(&notes.join(" "));
    }

    fn slow_call(&mut self, call: &SlowCall, rows: &[&SlowRow]) {
        let typical =
            call.typical_ns.map(|ns| format!(", {} the typical {}", times_typical(call), fine_duration(ns)));
        let facts = format!(
            "{}{}, at {} in thread {}",
            fine_duration(call.kept.elapsed_ns),
            typical.unwrap_or_default(),
            moment(call.kept.start_ns),
            thread(call)
        );
        self.page.blank();
        self.page.labelled(&format!("Call {}", call.rank), LABEL_WIDTH, &facts, PLAIN);
        let mut differences: Vec<String> = call.differences.iter().map(difference).collect();
        if differences.is_empty() {
            differences.extend(Some(headline(call)).filter(|text| !text.is_empty()));
        }
        for (index, text) in differences.iter().enumerate() {
            let (label, style) = if index == 0 { ("Differed", HOT) } else { ("", PLAIN) };
            self.page.labelled(label, LABEL_WIDTH, text, style);
        }
        if !call.callers.is_empty() {
            let lines = Chain::new(&call.callers).lines(self.page.width - LABEL_WIDTH, 2, Line::default());
            self.page.hanging("From", LABEL_WIDTH, lines);
        }
        self.page.blank();
        self.slow_tree(rows);
    }

    fn slow_tree(&mut self, rows: &[&SlowRow]) {
        let Some(metric) = self.report.probed.elapsed else { return };
        let mut table = Table::new([
            Column::number("total"),
            Column::number("typical"),
            Column::number("own").optional(2),
            Column::number("off core").optional(3),
            Column::number("calls").optional(1),
            Column::number("typical").optional(1),
            Column::text("function", 32),
            Column::text("where", 16).optional(4),
        ]);
        let rows = fold_recursion(rows);
        let depths: Vec<usize> = rows.iter().map(|(row, _)| row.depth).collect();
        let mut guides = Guides::for_depths(&depths, self.page.width / 8);
        let or_dot = |value: u64, text: fn(u64) -> String| {
            if value == 0 { self.share_cell(0) } else { Cell::text(text(value)) }
        };
        for (index, (it, turns)) in rows.iter().enumerate() {
            let name = match turns {
                1 => self.name_cell(&it.row),
                _ => self.name_cell(&it.row).with_note(format!(" ×{}", count(*turns as u64))),
            };
            let figure = |source| self.figure_cell(source, &it.row.figures);
            let typical = |cell: &dyn Fn((u64, u64)) -> Cell| it.typical.map_or(Cell::text(""), cell);
            table.row([
                figure(Source::Sum { metric, extent: Extent::Inclusive }),
                typical(&|(_, ns)| marked(or_dot(ns, fine_duration), it.is_typical_estimated)),
                figure(Source::Sum { metric, extent: Extent::Exclusive }),
                marked(or_dot(it.off_core_ns, fine_duration), it.off_core_ns > 0 && it.is_total_estimated()),
                figure(Source::Calls(CallFigure::Count)),
                typical(&|(calls, _)| or_dot(calls, count)),
                name.after(guides.next(index, it.depth).0),
                Cell::path(self.place(it.row.function)),
            ]);
        }
        table.write(&mut self.page);
    }

    fn call_list<'c>(&mut self, calls: impl Iterator<Item = &'c SlowCall<'c>>) {
        let mut table = Table::new([
            Column::number("call"),
            Column::number("elapsed"),
            Column::number("").optional(2),
            Column::number("at"),
            Column::text("thread", 16).optional(1),
            Column::text("what differed", 30),
        ]);
        for call in calls {
            table.row([
                if call.rank == 0 {
                    Cell::text("typical").styled(DIM)
                } else {
                    Cell::text(call.rank.to_string())
                },
                Cell::text(fine_duration(call.kept.elapsed_ns)),
                Cell::text(times_typical(call)),
                Cell::text(moment(call.kept.start_ns)),
                Cell::text(thread(call)).styled(DIM),
                Cell::text(headline(call)),
            ]);
        }
        table.write(&mut self.page);
    }

    /// For the summary: what the timeline holds.
    pub(super) fn timeline_account(&self) -> Option<String> {
        let (profile, probed) = (self.report.profile, self.report.probed);
        let gaps =
            crate::timeline_gaps(profile, probed.untimed.map_or(0, |metric| self.report.totals[metric]));
        let kept = counted(profile.single_calls.spans.len() as u64, "call");
        profile.run.has_timeline().then(|| {
            format!("{kept}, for the flame chart of `vesper view`. {}", gaps.join(" ")).trim_end().to_owned()
        })
    }
}

/// Each row with the number of turns that it stands for: the outermost's total, and the calls and own work of all.
fn fold_recursion<'a>(rows: &[&SlowRow<'a>]) -> Vec<(SlowRow<'a>, usize)> {
    let (mut above, mut children) = (Vec::<usize>::new(), vec![0; rows.len()]);
    for (index, row) in rows.iter().enumerate() {
        above.truncate(row.depth);
        above.last().into_iter().for_each(|&parent| children[parent] += 1);
        above.push(index);
    }
    let (mut folded, mut start) = (Vec::new(), 0);
    // By old depth, the new depth of a callee.
    let mut depths: Vec<usize> = Vec::new();
    for counts in children.split_inclusive(|&count| count != 1) {
        let chain = &rows[start..][..counts.len()];
        start += chain.len();
        depths.truncate(chain[0].depth);
        let mut depth = depths.last().copied().unwrap_or(0);
        for repeat in repeats(&Vec::from_iter(chain.iter().map(|it| it.row.function))) {
            let levels = &chain[repeat.start..][..repeat.length * repeat.times];
            let (length, turns) =
                if repeat.times > MOST_TURNS { (repeat.length, repeat.times) } else { (levels.len(), 1) };
            for (offset, &first) in levels[..length].iter().enumerate() {
                let mut row = SlowRow { depth, ..first.clone() };
                for level in levels[offset..].iter().step_by(length).skip(1) {
                    row.row.figures.add_level(&level.row.figures);
                    row.typical =
                        row.typical.zip(level.typical).map(|((calls, ns), (more, _))| (calls + more, ns));
                }
                folded.push((row, turns));
                depth += 1;
            }
        }
        depths.resize(depths.len() + chain.len(), depth);
    }
    folded
}

fn thread(call: &SlowCall) -> String {
    format!("{} {}", call.thread.name, call.thread.tid)
}
