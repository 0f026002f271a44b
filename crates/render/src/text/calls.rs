//! The figures that an instrumented run adds to a view.

use vesper_analysis::{CallFigure, Doubt, Extent, Figures, Row, Source};

use super::Text;
use super::page::DIM;
use super::table::{Cell, Column};
use crate::advice;
use crate::quantity::{amount, count, counted, fine_duration};

/// On a narrower page, a tree has room for little but its names.
const WIDTH_FOR_OWN: usize = 72;

pub(super) const OPEN_CALLS: &str =
    "A function with no calls was entered before the part of the run that is shown.";

/// A column of figures.
pub(super) struct Shown {
    pub title: String,
    pub source: Source,
    pub spareness: u8,
}

pub(super) fn unknown() -> Cell {
    Cell::text("?").styled(DIM)
}

/// The mark is dim, so that the digits stand out where most rows have one.
pub(super) fn marked(cell: Cell, is_estimate: bool) -> Cell {
    if is_estimate { cell.after("~") } else { cell }
}

impl Text<'_> {
    pub(super) fn is_instrumented(&self) -> bool {
        self.report.probed.calls.is_some()
    }

    pub(super) fn call_totals(&self) -> String {
        let (probed, totals) = (self.report.probed, &self.report.totals);
        let calls = counted(probed.calls.map_or(0, |calls| totals[calls]), "call");
        let mut parts = vec![calls];
        parts.push(probed.elapsed.map_or("not timed".to_owned(), |elapsed| {
            format!("{} elapsed in all threads", fine_duration(totals[elapsed]))
        }));
        let lead = Some(self.report.lead.metric);
        if probed.elapsed.is_some() && lead != probed.elapsed {
            parts.push(match lead == probed.calls {
                true => "shares are of the calls".to_owned(),
                false => format!("shares are of {} {}", self.amount(self.total()), self.amount_title()),
            });
        }
        parts.join(", ")
    }

    /// The metrics that `--counter` added.
    pub(super) fn counters(&self) -> impl Iterator<Item = usize> + use<> {
        let probed = self.report.probed;
        (0..self.report.totals.len()).filter(move |&metric| probed.is_counter(metric))
    }

    /// For a flat view. The column that sorts it is never dropped.
    pub(super) fn list_figures(&self) -> Vec<Shown> {
        let (probed, lead) = (self.report.probed, self.report.lead);
        if self.is_memory() {
            return self.heap_figures(lead.extent.unwrap_or(Extent::Exclusive), false);
        }
        if self.is_contention() {
            return self.lock_figures(lead.extent.unwrap_or(Extent::Exclusive), false);
        }
        let mut all =
            vec![Shown { title: "calls".into(), source: Source::Calls(CallFigure::Count), spareness: 0 }];
        let mut sums = |metric: usize, name: &str, spareness: [Option<u8>; 2]| {
            let extents = [(Extent::Exclusive, "own"), (Extent::Inclusive, "total")];
            for ((extent, word), spareness) in extents.into_iter().zip(spareness) {
                let sorts = lead.metric == metric && lead.extent.unwrap_or(Extent::Exclusive) == extent;
                let source = Source::Sum { metric, extent };
                let spareness = if sorts { Some(0) } else { spareness };
                all.extend(spareness.map(|spareness| Shown {
                    title: format!("{word} {name}"),
                    source,
                    spareness,
                }));
            }
        };
        probed.elapsed.into_iter().for_each(|metric| sums(metric, "time", [Some(1), Some(2)]));
        probed.application.into_iter().for_each(|metric| sums(metric, "app", [Some(2), None]));
        probed.probe.into_iter().for_each(|metric| sums(metric, "probes", [None, None]));
        probed.estimated.into_iter().for_each(|metric| sums(metric, "estimated", [None, None]));
        for metric in self.counters() {
            sums(metric, &self.report.profile.run.metrics[metric].name, [Some(1), None]);
        }
        if lead.of_calls == Some(CallFigure::Untimed) {
            all.push(Shown {
                title: "untimed".into(),
                source: Source::Calls(CallFigure::Untimed),
                spareness: 0,
            });
        }
        let per_call = [
            ("min", CallFigure::Min, 7),
            ("mean", CallFigure::Mean, 2),
            ("p50", CallFigure::P50, 6),
            ("p99", CallFigure::P99, 4),
            ("max", CallFigure::Max, 5),
        ];
        for (title, figure, spareness) in per_call.into_iter().filter(|_| probed.elapsed.is_some()) {
            let spareness = if lead.of_calls == Some(figure) { 0 } else { spareness };
            all.push(Shown { title: title.into(), source: Source::Calls(figure), spareness });
        }
        all
    }

    /// For a tree or the hot path. A sampled run has none.
    pub(super) fn tree_figures(&self, is_inverted: bool) -> Vec<Shown> {
        if self.is_memory() {
            return self.heap_figures(Extent::Inclusive, true);
        }
        if self.is_contention() {
            return self.lock_figures(Extent::Inclusive, true);
        }
        let Some(calls) = self.report.probed.calls else { return Vec::new() };
        let lead = self.report.lead.metric;
        let sum = |title: &str, metric, extent| Shown {
            title: title.into(),
            source: Source::Sum { metric, extent },
            spareness: 0,
        };
        let mut all = Vec::new();
        if let Some(metric) = if lead == calls { self.report.probed.elapsed } else { Some(lead) } {
            let has_room = self.page.width >= WIDTH_FOR_OWN && !is_inverted;
            all.push(sum(&self.report.profile.run.metrics[metric].name, metric, Extent::Inclusive));
            all.extend(has_room.then(|| sum("own", metric, Extent::Exclusive)));
            let counters = self.counters().filter(|&counter| has_room && counter != metric);
            all.extend(counters.map(|counter| {
                sum(&self.report.profile.run.metrics[counter].name, counter, Extent::Inclusive)
            }));
        }
        all.push(Shown { title: "calls".into(), source: Source::Calls(CallFigure::Count), spareness: 0 });
        all
    }

    pub(super) fn call_columns(&self, shown: &[Shown]) -> Vec<Column> {
        shown.iter().map(|shown| Column::number(&shown.title).optional(shown.spareness)).collect()
    }

    pub(super) fn call_cells(&self, shown: &[Shown], figures: &Figures) -> Vec<Cell> {
        shown.iter().map(|shown| self.figure_cell(shown.source, figures)).collect()
    }

    /// An estimate gets a mark, which [`Text::doubts`] explains.
    pub(super) fn figure_cell(&self, source: Source, figures: &Figures) -> Cell {
        let doubt = source.doubt(figures, self.report.probed);
        let text = match (source, source.value(figures)) {
            (Source::Calls(_), None) => return Cell::text(""),
            (_, None) => return unknown(),
            (_, Some(0)) if doubt.is_none() => return self.share_cell(0),
            (Source::Sum { metric, .. }, Some(value)) => amount(&self.report.profile.run, metric, value),
            (Source::Calls(CallFigure::Count | CallFigure::Untimed), Some(calls)) => count(calls),
            (_, Some(ns)) => fine_duration(ns),
        };
        self.doubts.borrow_mut().extend(doubt);
        let is_sampled = matches!(source, Source::Sum { metric, .. } if self.is_sampled(metric));
        marked(Cell::text(text), doubt.is_some() || is_sampled)
    }

    /// Whether a share of the leading metric needs a mark, which [`Text::doubts`] will then explain.
    pub(super) fn doubts_share(&self, figures: &Figures, extent: Extent) -> bool {
        let source = Source::Sum { metric: self.report.lead.metric, extent };
        let is_estimate = source.rests_on_untimed_calls(figures, self.report.probed);
        self.doubts.borrow_mut().extend(is_estimate.then_some(Doubt::Untimed));
        is_estimate || self.is_sampled(self.report.lead.metric)
    }

    /// What the marks on the page so far stand for.
    pub(super) fn doubts(&self) -> Option<String> {
        // The marked column may have been dropped for lack of room.
        self.meaning_of_marks().filter(|_| self.page.holds('~'))
    }

    pub(super) fn meaning_of_marks(&self) -> Option<String> {
        let meanings: Vec<&str> = (self.doubts.borrow().iter())
            .map(|doubt| match doubt {
                Doubt::Untimed => "an estimate, where hot, short calls were counted but not timed",
                Doubt::UntimedCallees => "a min or max that holds the probes of untimed callees",
                Doubt::ProbeCost => "a time where probes cost more than the work",
                Doubt::MorePaths => "a total or mean that may lack calls under [more call paths]",
                Doubt::CutCalls => "a mean that may hold only parts of calls",
                Doubt::Percentile => {
                    "a percentile that lacks a few calls or holds the probes of untimed callees"
                }
            })
            .collect();
        (!meanings.is_empty()).then(|| format!("~ marks {}.", meanings.join(", or ")))
    }

    pub(super) fn note_doubts(&mut self) {
        if let Some(doubts) = self.doubts().or_else(|| self.sampling_note()) {
            self.footnote(&doubts);
        }
    }

    pub(super) fn note_open_calls(&mut self) {
        if self.shows_open_calls() {
            self.footnote(OPEN_CALLS);
        }
    }

    /// Whether a row is of a function that has time but no calls.
    pub(super) fn shows_open_calls(&self) -> bool {
        let is_open = |row: &&Row| row.function.module.is_some() && row.figures.calls.count == 0;
        self.is_instrumented() && self.report.view.rows().iter().any(is_open)
    }

    pub(super) fn note_no_extremes(&mut self) {
        if self.report.range.is_some() && self.report.probed.elapsed.is_some() && self.total() > 0 {
            self.footnote(
                "The shortest and longest call are known only for the whole run, so they are left out.",
            );
        }
    }

    pub(super) fn note_whole_functions(&mut self, part: &str) {
        if advice::is_empty(self.report) {
            return;
        }
        self.footnote(&format!(
            "Probes measure whole functions, so each one's figures are at its first {part}. To see the {part}s \
             within, use sampling: record with `--method sample`."
        ));
    }
}
