//! The words for a diff and for verdicts on budgets, which every format shares. None is printable yet.

pub(crate) mod junit;
pub(crate) mod markdown;
pub(crate) mod page;
pub(crate) mod verdicts;

use vesper_analysis::{Cause, Change, Diff, DiffRow, DiffView, Measure, RUNS_FOR_A_SPREAD, Recording, Trend};
use vesper_profile::Run;

use crate::quantity::{amount, amount_title, counted, duration, period_ns};
use crate::text::plain_chain;

/// For a call path in a table.
const PATH_COLUMNS: usize = 90;

/// Shows the figures of one measure.
#[derive(Clone, Copy)]
pub(crate) struct Scale<'r> {
    pub run: &'r Run,
    pub measure: &'r Measure,
}

impl Scale<'_> {
    pub fn value(self, value: f64) -> String {
        match period_ns(self.run, &self.run.metrics[self.measure.metric]) {
            _ if self.measure.is_share => format!("{value:.1}%"),
            // A mean of several runs may be less than one sample, or one call.
            Some(period_ns) => duration((value * period_ns as f64) as u64),
            None if value > 0.0 && value < 0.5 => format!("<{}", amount(self.run, self.measure.metric, 1)),
            None => amount(self.run, self.measure.metric, value.round() as u64),
        }
    }

    pub fn known(self, value: Option<f64>) -> String {
        value.map_or("?".to_owned(), |value| self.value(value))
    }

    pub fn distance(self, value: f64) -> String {
        if self.measure.is_share { format!("{value:.1} points") } else { self.value(value) }
    }

    pub fn difference(self, change: &Change) -> String {
        match change.difference() {
            None => "?".to_owned(),
            Some(0.0) => "0".to_owned(),
            Some(difference) => {
                let mark = if change.is_estimate { "~" } else { "" };
                format!(
                    "{mark}{}{}",
                    if difference > 0.0 { '+' } else { '-' },
                    self.distance(difference.abs())
                )
            }
        }
    }

    /// `300 ms → 595 ms, +295 ms (+98%)`.
    pub fn story(self, change: &Change) -> String {
        let ends = format!("{} → {}", self.known(change.base), self.known(change.new));
        match change.relative().filter(|_| !self.measure.is_share) {
            _ if change.size() == 0.0 => ends,
            Some(percent) => format!("{ends}, {} ({})", self.difference(change), signed_percent(percent)),
            None => format!("{ends}, {}", self.difference(change)),
        }
    }

    /// `own time`, `calls`, or a field's name.
    pub fn title(self) -> String {
        let title = amount_title(self.run, self.measure.metric);
        let share = if self.measure.is_share { "share of " } else { "" };
        match self.measure {
            measure if measure.is_calls() => format!("{share}{title}"),
            measure if measure.is_inclusive() => format!("{share}total {title}"),
            measure if measure.is_sum() => format!("{share}own {title}"),
            measure => measure.field.name.clone(),
        }
    }
}

pub(crate) fn signed_percent(percent: f64) -> String {
    match percent.abs() {
        0.0 => "0%".to_owned(),
        ..0.05 => format!("{}<0.1%", if percent > 0.0 { '+' } else { '-' }),
        ..99.95 => format!("{percent:+.1}%"),
        _ => format!("{percent:+.0}%"),
    }
}

pub(crate) fn scale<'r>(diff: &'r Diff) -> Scale<'r> {
    Scale { run: diff.comparison.run(), measure: &diff.measure }
}

pub(crate) fn view_title(view: DiffView) -> &'static str {
    match view {
        DiffView::Functions => "Functions",
        DiffView::Modules => "Modules",
        DiffView::Lines => "Lines",
        DiffView::CallTree => "Call paths",
        DiffView::Allocations => "Allocations",
        DiffView::Resources => "Resources",
    }
}

/// `old.vsp → new.vsp (mean of 5 runs), by own time`.
pub(crate) fn scope(diff: &Diff) -> String {
    let side = |recordings: &[&Recording]| {
        let each = recordings.iter().map(|recording| match recording.runs() {
            1 => recording.name.clone(),
            runs => format!("{} (mean of {runs} runs)", recording.name),
        });
        each.collect::<Vec<_>>().join(", ")
    };
    let (base, new) = (side(&diff.comparison.base), side(&diff.comparison.new));
    format!("{base} → {new}, by {}{}", if diff.by_share { "share of " } else { "" }, scale(diff).title())
}

/// What a diff leads with, as paragraphs and their labels.
pub fn diff_headlines(diff: &Diff) -> Vec<(&'static str, String)> {
    let mut lines =
        vec![("Change", diff.cause.as_ref().map_or_else(|| no_cause(diff), |it| cause(diff, it)))];
    if let Some((cause, path)) = diff.cause.as_ref().and_then(|cause| Some((cause, cause.path.as_ref()?))) {
        let difference = Scale { measure: &cause.measure, ..scale(diff) }.difference(&path.change);
        let functions: Vec<_> = path.functions.iter().collect();
        lines.push(("Path", format!("{}: {difference}", plain_chain(&functions, 2 * PATH_COLUMNS))));
    }
    if diff.total.difference().is_some() {
        let doubt = match diff.total.trend() {
            Trend::Unresolved => {
                format!(": unresolved, as the noise is ±{}", scale(diff).value(diff.total.noise))
            }
            _ => String::new(),
        };
        lines.push(("Whole run", format!("{}{doubt}", scale(diff).story(&diff.total))));
    }
    lines
}

fn cause(diff: &Diff, Cause { identity, measure, change, total, .. }: &Cause) -> String {
    let own = Scale { measure, ..scale(diff) };
    let part = change.difference().zip(total.difference()).filter(|_| total.trend() == change.trend());
    let explains = match part.map(|(own, whole)| 100.0 * own / whole) {
        Some(percent @ ..=105.0) => format!(" That is {:.0}% of the whole run's change.", percent.min(100.0)),
        Some(_) => " That is more than the whole run's change.".to_owned(),
        None => String::new(),
    };
    let instead = match measure.metric == diff.measure.metric {
        true => String::new(),
        false => format!(" No function's {} changed beyond the noise.", scale(diff).title()),
    };
    let name = crate::text::fit::brief_name(&identity.function.name);
    format!("{name}: {} {}.{explains}{instead}", own.title(), own.story(change))
}

fn no_cause(diff: &Diff) -> String {
    match diff.total.is_resolved() && !diff.by_share {
        true => "It is spread over many functions, and none stands out from the noise.",
        false if diff.rows.iter().all(|row| diff.judged(row).trend() == Trend::Same) => "None.",
        false => "No function changed beyond the noise.",
    }
    .to_owned()
}

/// How to read the figures.
pub(crate) fn footnotes(diff: &Diff) -> Vec<String> {
    let lacks_spread = diff.comparison.run_counts().iter().any(|&runs| runs < RUNS_FOR_A_SPREAD);
    let notes = [
        (
            lacks_spread && !diff.measure.is_exact,
            "With so few runs the noise is assumed, not measured. To resolve smaller changes, record both with \
             --repeat 5.",
        ),
        (diff.rows.iter().any(|row| row.amount.is_estimate), "~ marks a change in an estimate."),
    ];
    notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| (*note).to_owned()).collect()
}

/// Those that are worth a reader's time, and how many more there are.
pub(crate) fn shown_rows<'d>(diff: &'d Diff, limit: Option<usize>) -> (Vec<&'d DiffRow<'d>>, Option<String>) {
    let differs = |row: &&DiffRow| diff.is_notable(row) || diff.judged(row).size() > 0.0;
    let mut rows = diff.rows.iter().filter(differs);
    let shown = rows.by_ref().take(limit.unwrap_or(usize::MAX)).collect();
    let more = Some(rows.count() as u64).filter(|&more| more > 0);
    (shown, more.map(|more| format!("{} not shown; --limit 0 shows all.", counted(more, "more row"))))
}

pub fn verdict_name(change: &Change) -> &'static str {
    match change.trend() {
        Trend::Up => "up",
        Trend::Down => "down",
        Trend::Same => "same",
        Trend::Unresolved => "unresolved",
    }
}

/// The figure columns of a table for people. A narrow page drops the one with the highest number first.
pub(crate) fn figure_titles(diff: &Diff) -> [(&'static str, u8); 8] {
    let counterpart = if diff.measure.is_inclusive() { "own" } else { "total" };
    [
        ("change", 0),
        ("by", 2),
        ("noise", 4),
        ("base", 1),
        ("new", 1),
        ("share", 3),
        (counterpart, 6),
        ("calls", 2),
    ]
}

pub(crate) fn figure_cells(diff: &Diff, row: &DiffRow) -> [String; 8] {
    let (amounts, judged) = (scale(diff), diff.judged(row));
    let leading = Measure { is_share: diff.by_share, ..diff.measure.clone() };
    let leading = Scale { measure: &leading, ..amounts };
    let relative = match row.is_in {
        [false, true] => "new".to_owned(),
        [true, false] => "gone".to_owned(),
        _ => row.amount.relative().map(signed_percent).unwrap_or_default(),
    };
    let ends = |change: Change| change.base.zip(change.new);
    let count = |calls: f64| crate::quantity::count(calls.round() as u64);
    let calls = row.calls.and_then(ends).map(|(base, new)| match base == new {
        true => count(new),
        false => format!("{} → {}", count(base), count(new)),
    });
    [
        leading.difference(&judged),
        relative,
        if judged.noise > 0.0 { format!("±{}", leading.distance(judged.noise)) } else { String::new() },
        amounts.known(row.amount.base),
        amounts.known(row.amount.new),
        row.share.and_then(ends).map(|(base, new)| format!("{base:.1}% → {new:.1}%")).unwrap_or_default(),
        row.counterpart.map(|change| amounts.difference(&change)).unwrap_or_default(),
        calls.unwrap_or_default(),
    ]
}

pub(crate) fn name_title(view: DiffView) -> &'static str {
    match view {
        DiffView::Functions | DiffView::Lines => "function",
        DiffView::Modules => "module",
        DiffView::CallTree => "call path",
        DiffView::Allocations => "type or size",
        DiffView::Resources => "resource",
    }
}

pub(crate) fn row_name(diff: &Diff, row: &DiffRow, columns: usize) -> String {
    match diff.view {
        DiffView::CallTree => plain_chain(&diff.path(row), columns.min(PATH_COLUMNS)),
        _ => row.name.to_owned(),
    }
}

/// How the row was matched, where that was not plain.
pub(crate) fn row_note(row: &DiffRow) -> Option<String> {
    let identity = row.identity?;
    match &identity.was {
        _ if identity.parts > 1 => Some(format!("{} added up", identity.parts)),
        was => was.as_ref().map(|name| format!("was {name}")),
    }
}

/// The file and line, or else the module.
pub(crate) fn row_place(row: &DiffRow) -> String {
    let file = row.file.map(|file| file.rsplit('/').next().unwrap_or(file));
    match (file, row.lines[1].or(row.lines[0])) {
        (Some(file), Some(line)) => format!("{file}:{line}"),
        (Some(file), None) => file.to_owned(),
        (None, _) => row.identity.and_then(|identity| identity.module.clone()).unwrap_or_default(),
    }
}
