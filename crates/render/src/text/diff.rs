//! Two profiles side by side.

use anstyle::{AnsiColor, Style};
use vesper_analysis::{Diff, DiffView, Function, Trend};

use super::chain::Chain;
use super::page::{BOLD, DIM, HOT, Line, PLAIN, Page, width};
use super::table::{Cell, Column, Table};
use crate::{Terminal, compare};

const LABEL_WIDTH: usize = 11;
const BETTER: Style = AnsiColor::Green.on_default();

pub fn diff_text(diff: &Diff, limit: Option<usize>, terminal: Terminal) -> String {
    let mut page = Page::new(terminal);
    let title = compare::view_title(diff.view);
    page.labelled(title, LABEL_WIDTH.max(width(title) + 2), &compare::scope(diff), DIM);
    page.blank();
    for (label, text) in compare::diff_headlines(diff) {
        page.labelled(label, LABEL_WIDTH, &text, PLAIN);
    }
    page.blank();

    let is_paths = diff.view == DiffView::CallTree;
    let path_columns = page.width * 3 / 5;
    let figures =
        compare::figure_titles(diff).map(|(title, spareness)| Column::number(title).optional(spareness));
    let names = [
        Column::text(compare::name_title(diff.view), if is_paths { path_columns } else { 30 }),
        Column::text("where", 22).optional(if diff.view == DiffView::Lines { 0 } else { 5 }),
    ];
    let mut table = Table::new(figures.into_iter().chain(names));
    let (rows, omitted) = compare::shown_rows(diff, limit);
    for part in rows.chunk_by(|a, b| diff.judged(a).is_resolved() == diff.judged(b).is_resolved()) {
        if !diff.judged(part[0]).is_resolved() {
            let exact = if part[0].calls.is_some() { ", though calls are exact" } else { "" };
            table.heading(Line::of(BOLD, "Unresolved").and(DIM, &format!("  inside the noise{exact}")));
        }
        for row in part {
            let style = match diff.judged(row).trend() {
                Trend::Up => HOT,
                Trend::Down => BETTER,
                Trend::Same | Trend::Unresolved => DIM,
            };
            let figures = compare::figure_cells(diff, row).into_iter().enumerate();
            let figures =
                figures.map(|(column, text)| Cell::text(text).styled(if column < 2 { style } else { PLAIN }));
            let name = compare::row_name(diff, row, path_columns);
            let name = if is_paths { Cell::text(name) } else { Cell::name(&name) };
            let is_mine = row.identity.is_some_and(|identity| identity.function.is_mine());
            let note = compare::row_note(row).map(|note| format!(" ({note})")).unwrap_or_default();
            let name = name.with_note(note).styled(if is_mine && !is_paths { BOLD } else { PLAIN });
            table.row(figures.chain([name, Cell::path(compare::row_place(row))]));
        }
    }
    table.write(&mut page);
    page.blank();
    for note in omitted.into_iter().chain(compare::footnotes(diff)) {
        page.labelled("", 0, &note, DIM);
    }
    page.finish()
}

/// A call path on one line, with no styles.
pub(crate) fn plain_chain(functions: &[&Function], columns: usize) -> String {
    // A runtime's way from the program's start to the user's code tells nothing.
    let first_mine = functions.iter().position(|function| function.is_mine()).unwrap_or(0);
    let is_told = |&(at, function): &(usize, &&Function)| at >= first_mine || function.module.is_none();
    let told: Vec<&Function> =
        functions.iter().enumerate().filter(is_told).map(|(_, function)| *function).collect();
    let mut chain = Chain::new(&told);
    chain.count_library_frames();
    let mut page = Page::new(Terminal { width: columns, colour: false });
    chain.lines(page.width, 1, Line::default()).into_iter().for_each(|line| page.line(line));
    page.finish().trim_end().to_owned()
}
