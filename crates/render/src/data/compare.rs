//! The fields of a diff, and of the verdicts on budgets.

use std::io::{self, Write};

use serde_json::{Value as Json, json};
use vesper_analysis::{Change, Diff, DiffRow, DiffView, GrownPath, Recording, Verdict};

use super::Sheet;
use super::csv::write_sheet;
use super::json::write_object;
use crate::compare::{verdict_name, verdicts};

pub fn write_diff_csv(diff: &Diff, limit: Option<usize>, output: impl Write) -> io::Result<()> {
    write_sheet(&sheet(diff, &rows(diff, limit)), output)
}

pub fn write_diff_json(diff: &Diff, limit: Option<usize>, output: impl Write) -> io::Result<()> {
    let side = |recordings: &[&Recording]| {
        let each = recordings
            .iter()
            .map(|it| json!({"file": it.name, "runs": it.runs(), "command": it.run().command}));
        each.collect::<Json>()
    };
    let cause = diff.cause.as_ref().map(|cause| {
        let mut members = change(&cause.change);
        members["function"] = json!(cause.identity.function.name);
        members["module"] = json!(cause.identity.module);
        members["metric"] = json!(cause.measure.field.name);
        members["path"] = path(cause.path.as_ref());
        members
    });
    let warnings = diff.flaws.iter().map(ToString::to_string);
    let members = vec![
        ("view", json!(diff.view.name())),
        ("method", json!(diff.comparison.run().method().name())),
        ("metric", json!(diff.measure.field.name)),
        ("by_share", json!(diff.by_share)),
        ("base", side(&diff.comparison.base)),
        ("new", side(&diff.comparison.new)),
        ("totals", change(&diff.total)),
        ("cause", json!(cause)),
        ("quality", json!({"is_exact": diff.measure.is_exact, "warnings": warnings.collect::<Json>()})),
    ];
    write_object(members, vec![("rows".to_owned(), sheet(diff, &rows(diff, limit)))], output)
}

pub fn write_check_json(all: &[Verdict], output: impl Write) -> io::Result<()> {
    let finding = |row: usize| all[row].outcome.as_ref().ok();
    let base = move |row| finding(row).filter(|it| it.runs[0] > 0).and_then(|it| it.change.base);
    let sheet = Sheet::new(all.len())
        .with("result", |row| verdicts::standing_name(&all[row]))
        .with("function", |row| all[row].budget.function.as_ref().map(ToString::to_string))
        .with("metric", |row| &*all[row].budget.metric)
        .with("limit", |row| verdicts::limit_key(&all[row]))
        .with("line", |row| all[row].budget.line as u64)
        .with("workload", |row| all[row].workload)
        .with("base", move |row| base(row).map(number))
        .with("new", move |row| finding(row).and_then(|it| it.change.new).map(number))
        .with("allowed", move |row| finding(row).map(|it| number(it.allowed)))
        .with("noise", move |row| finding(row).map(|it| number(it.noise)))
        .with("path", move |row| path(finding(row).and_then(|it| it.path.as_ref())))
        .with("text", |row| verdicts::account(&all[row]));
    write_object(vec![("warnings", json!(verdicts::warnings(all)))], vec![("rows".to_owned(), sheet)], output)
}

/// Each with its depth, if they are a tree.
fn rows<'d>(diff: &'d Diff<'d>, limit: Option<usize>) -> Vec<(u32, &'d DiffRow<'d>)> {
    let limit = limit.unwrap_or(usize::MAX);
    match diff.view {
        DiffView::CallTree => diff.tree(|rank, _| rank < limit),
        _ => diff.rows.iter().take(limit).map(|row| (0, row)).collect(),
    }
}

fn sheet<'r>(diff: &'r Diff<'r>, rows: &'r [(u32, &'r DiffRow<'r>)]) -> Sheet<'r> {
    let at = move |row: usize| rows[row].1;
    let mut sheet = Sheet::new(rows.len());
    if diff.view == DiffView::CallTree {
        sheet = sheet.with("depth", move |row| rows[row].0);
    }
    sheet = match diff.view {
        DiffView::Resources => sheet.with("resource", move |row| at(row).name),
        DiffView::Allocations => sheet.with("type", move |row| at(row).name),
        DiffView::Modules => sheet.with("module", move |row| at(row).name),
        _ => sheet
            .with("function", move |row| at(row).name)
            .with("module", move |row| at(row).identity.and_then(|it| it.module.as_deref()))
            .with("file", move |row| at(row).file)
            .with("line", move |row| at(row).lines[1].or(at(row).lines[0]))
            .with("was", move |row| at(row).identity.and_then(|it| it.was.as_deref()))
            .with("parts", move |row| at(row).identity.map(|it| it.parts as u64)),
    };
    if diff.view == DiffView::Lines {
        sheet = sheet.with("base_line", move |row| at(row).lines[0]);
    }
    let presence = |row: &DiffRow| match row.is_in {
        [false, _] => "new",
        [_, false] => "gone",
        _ => "both",
    };
    sheet = sheet
        .with("presence", move |row| presence(at(row)))
        .with("verdict", move |row| verdict_name(&diff.judged(at(row))))
        .with("estimated", move |row| at(row).amount.is_estimate);

    type Of = fn(&DiffRow) -> Option<Change>;
    let has_calls = diff.rows.iter().any(|row| row.calls.is_some());
    let groups: [(Option<String>, Of); 4] = [
        (Some(String::new()), |row| Some(row.amount)),
        (Some("_share".to_owned()), |row| row.share),
        (diff.counterpart.as_ref().map(|it| format!("_{}", it.field.name)), |row| row.counterpart),
        (has_calls.then(|| "_calls".to_owned()), |row| row.calls),
    ];
    for (ending, of) in groups.into_iter().filter_map(|(ending, of)| Some((ending?, of))) {
        for (name, figure) in FIGURES {
            sheet = sheet.with(format!("{name}{ending}"), move |row| {
                of(at(row)).as_ref().and_then(figure).map(number)
            });
        }
    }
    sheet.with("change_percent", move |row| at(row).amount.relative().map(number))
}

type Figure = fn(&Change) -> Option<f64>;

const FIGURES: [(&str, Figure); 4] = [
    ("base", |change| change.base),
    ("new", |change| change.new),
    ("change", Change::difference),
    ("noise", |change| Some(change.noise)),
];

fn change(change: &Change) -> Json {
    let figures = FIGURES.iter().map(|(name, figure)| (*name, json!(figure(change).map(number))));
    figures.chain([("verdict", json!(verdict_name(change)))]).collect()
}

fn path(path: Option<&GrownPath>) -> Json {
    json!(path.map(|path| path.functions.iter().map(|function| &*function.name).collect::<Vec<_>>()))
}

/// A whole number is written as one, so that a count reads as it does in a report.
fn number(value: f64) -> Json {
    match (value * 1e3).round() / 1e3 {
        rounded if rounded.fract() == 0.0 => json!(rounded as i64),
        rounded => json!(rounded),
    }
}
