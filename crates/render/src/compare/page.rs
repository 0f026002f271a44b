//! A diff for the viewer's page, with every figure already in words.

use serde_json::{Value, json};
use vesper_analysis::{Change, Diff, DiffRow, DiffView};

use crate::data::page::kind_name;
use crate::{compare, printable};

const MOST_ROWS: usize = 5_000;

/// Of the larger run. A box of this share is a third of a pixel wide.
const THINNEST: f64 = 0.0002;

pub fn diff_page(diff: &Diff, as_flame: bool) -> Value {
    let said = |texts: Vec<String>| texts.iter().map(|text| printable(text).into_owned()).collect::<Value>();
    let headlines =
        compare::diff_headlines(diff).into_iter().map(|(label, text)| json!([label, printable(&text)]));
    let mut notes = compare::footnotes(diff);
    notes.extend(
        (!as_flame && diff.rows.len() > MOST_ROWS).then(|| "The smallest changes are left out.".to_owned()),
    );
    let measures = diff.comparison.measures().into_iter();
    let views = DiffView::ALL.into_iter().filter(|&view| diff.comparison.has_view(view));
    json!({
        "scope": printable(&compare::scope(diff)),
        "headlines": headlines.collect::<Value>(),
        "metric": diff.measure.field.name,
        "metrics": measures.map(|measure| measure.field.name).collect::<Value>(),
        "views": views.map(DiffView::name).collect::<Value>(),
        "warnings": said(diff.flaws.iter().map(ToString::to_string).collect()),
        "notes": said(notes),
        "titles": compare::figure_titles(diff).map(|(title, _)| title),
        "rows": match as_flame {
            true => boxes(diff),
            false => diff.rows.iter().take(MOST_ROWS).map(|row| table_row(diff, row)).collect(),
        },
    })
}

fn table_row(diff: &Diff, row: &DiffRow) -> Value {
    let (judged, difference) = (diff.judged(row), |change: Option<Change>| change?.difference());
    json!({
        "name": printable(&compare::row_name(diff, row, usize::MAX)),
        "kind": row.identity.filter(|_| diff.view != DiffView::CallTree).map(|it| kind_name(it.function.kind)),
        "note": compare::row_note(row).map(|note| printable(&note).into_owned()),
        "place": printable(&compare::row_place(row)),
        "verdict": compare::verdict_name(&judged),
        "cells": compare::figure_cells(diff, row),
        "keys": [
            judged.difference(),
            row.amount.relative(),
            Some(judged.noise),
            row.amount.base,
            row.amount.new,
            difference(row.share),
            difference(row.counterpart),
            difference(row.calls),
        ],
    })
}

/// The call tree, depth first.
fn boxes(diff: &Diff) -> Value {
    let own_and_total = |row: &DiffRow| match (row.amount, row.counterpart.unwrap_or_default()) {
        (total, own) if diff.measure.is_inclusive() => (own, total),
        both => both,
    };
    let larger = |change: Change| change.base.unwrap_or(0.0).max(change.new.unwrap_or(0.0));
    let rows = diff.tree(|_, row| larger(own_and_total(row).1) > THINNEST * larger(diff.total));
    let scale = compare::scale(diff);
    let story = |change: &Change| format!("{}, {}", scale.story(change), compare::verdict_name(change));
    let each = rows.iter().filter_map(|&(depth, row)| {
        let (identity, (own, total)) = (row.identity?, own_and_total(row));
        Some(json!({
            "depth": depth,
            "id": identity.function.id,
            "name": printable(row.name),
            "kind": kind_name(identity.function.kind),
            "place": printable(&compare::row_place(row)),
            "widths": [total.base, total.new],
            "verdicts": ([own, total].map(|change| compare::verdict_name(&change))),
            "text": format!("total {}; own {}", story(&total), story(&own)),
        }))
    });
    each.collect()
}
