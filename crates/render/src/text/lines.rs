//! The lines view: the busiest lines, then the source around them.

use std::collections::BTreeMap;

use vesper_analysis::{Figures, LineRow};

use super::Text;
use super::page::{BOLD, DIM, Line, PLAIN, width};
use super::table::{Cell, Column, Table};
use crate::SourceText;

const CONTEXT: u32 = 2;

/// A gap of up to this many lines is shown rather than skipped.
const BRIDGED: u32 = 3;

/// Without a chosen function, the source of this many of the busiest lines' functions is shown.
const ANNOTATED_FUNCTIONS: usize = 3;

/// Of the total. Without a chosen function, a lighter line gets figures only if it is near a heavier one.
const NOTABLE_SHARE: f64 = 0.005;

impl Text<'_> {
    pub(super) fn lines(&mut self, rows: &[LineRow]) {
        self.heading("Lines");
        let is_chosen = self.options.chosen_functions;
        let shown = self.options.limited(rows);
        let listed: Vec<&LineRow> = match is_chosen {
            true => shown.iter().filter(|line| self.source_line(line).is_none()).collect(),
            false => shown
                .iter()
                .filter(|line| self.exclusive(&line.row.figures) > 0 || self.report.lead.extent.is_some())
                .collect(),
        };
        let annotated = if is_chosen { shown.iter().collect() } else { self.lines_to_annotate(rows) };
        if !is_chosen {
            self.line_table(&listed);
        }
        let mut by_function: Vec<Vec<&LineRow>> = Vec::new();
        for line in annotated.into_iter().filter(|line| self.source_line(line).is_some()) {
            let is_same = |group: &&mut Vec<&LineRow>| {
                (group[0].row.function.id, group[0].file) == (line.row.function.id, line.file)
            };
            match by_function.iter_mut().find(is_same) {
                Some(group) => group.push(line),
                None => by_function.push(vec![line]),
            }
        }
        by_function.iter().for_each(|group| self.annotated_source(group, rows));
        if is_chosen {
            self.page.blank();
            self.line_table(&listed);
        }
        self.note_missing_source(shown);
        let is_listable = |line: &&LineRow| {
            is_chosen || self.exclusive(&line.row.figures) > 0 || self.report.lead.extent.is_some()
        };
        self.note_omitted(rows[shown.len()..].iter().filter(is_listable).count(), "line");
    }

    fn source_of(&self, line: &LineRow) -> Option<&SourceText> {
        self.options.sources.get(line.file?)
    }

    fn source_line(&self, line: &LineRow) -> Option<String> {
        self.source_of(line)?.line(line.line?)
    }

    /// The notable lines of the functions with source that do the most work, or else cause the most.
    fn lines_to_annotate<'l>(&self, rows: &'l [LineRow<'l>]) -> Vec<&'l LineRow<'l>> {
        let is_notable =
            |line: &&LineRow| self.inclusive(&line.row.figures) as f64 >= NOTABLE_SHARE * self.total() as f64;
        let notable = || rows.iter().filter(is_notable).filter(|line| self.source_of(line).is_some());
        let mut functions = Vec::new();
        for line in notable() {
            if functions.len() < ANNOTATED_FUNCTIONS && !functions.contains(&line.row.function.id) {
                functions.push(line.row.function.id);
            }
        }
        notable().filter(|line| functions.contains(&line.row.function.id)).collect()
    }

    fn line_table(&mut self, lines: &[&LineRow]) {
        let own =
            [Column::text("line", 18), Column::text("function", 24), Column::text("source", 30).optional(3)];
        let mut table = Table::new(self.figure_columns().into_iter().chain(own));
        for line in lines {
            let module =
                || line.row.function.module.map(|module| module.name().into_owned()).unwrap_or_default();
            let position = match line.file {
                Some(file) => Cell::path(self.position(file, line.line)).styled(PLAIN),
                None => Cell::text(module()).styled(DIM),
            };
            let source = self.source_line(line).unwrap_or_default();
            let own = [position, self.name_cell(&line.row), Cell::text(source.trim_start())];
            table.row(self.figure_cells(&line.row.figures).into_iter().chain(own));
        }
        table.write(&mut self.page);
    }

    /// `group` is lines of one function in one file. `all` gives figures to the lines shown around them.
    fn annotated_source(&mut self, group: &[&LineRow], all: &[LineRow]) {
        let (first, options) = (group[0], self.options);
        let (function, Some(file)) = (first.row.function, first.file) else { return };
        let Some(source) = options.sources.get(file) else { return };
        let same_place =
            all.iter().filter(|line| line.row.function.id == function.id && line.file == first.file);
        let figures: BTreeMap<u32, &Figures> =
            same_place.filter_map(|line| Some((line.line?, &line.row.figures))).collect();

        let definition = function.line.filter(|_| function.file == first.file);
        let around = |number: u32| {
            let from =
                number.saturating_sub(CONTEXT).max(definition.filter(|&start| start <= number).unwrap_or(1));
            from..=number.saturating_add(CONTEXT)
        };
        let mut numbers: Vec<u32> =
            group.iter().filter_map(|line| line.line).flat_map(around).chain(definition).collect();
        numbers.sort_unstable();
        numbers.dedup();

        let mut table = Table::new([
            Column::number("own"),
            Column::number("total"),
            Column::number("line"),
            Column::text("", 40),
        ]);
        let mut previous: Option<u32> = None;
        for number in numbers {
            let from = match previous {
                Some(previous) if number - previous <= BRIDGED + 1 => previous + 1,
                Some(_) => {
                    table.row([Cell::text(""), Cell::text(""), Cell::text("⋮").styled(DIM)]);
                    number
                }
                None => number,
            };
            for (number, text) in (from..=number).filter_map(|number| Some((number, source.line(number)?))) {
                let shares = match figures.get(&number) {
                    Some(figures) => [self.own_cell(figures), self.share_cell(self.inclusive(figures))],
                    None => [Cell::text(""), Cell::text("")],
                };
                let style = if figures.contains_key(&number) { PLAIN } else { DIM };
                table.row(
                    shares
                        .into_iter()
                        .chain([Cell::text(number.to_string()).styled(DIM), Cell::text(text).styled(style)]),
                );
            }
            previous = Some(number);
        }

        let path = self.relative(&source.path).unwrap_or_else(|| source.path.to_string_lossy().into_owned());
        let name = Cell::name(&function.name)
            .styled(BOLD)
            .fitted(self.page.width.saturating_sub(width(&path) + 2).max(self.page.width / 2));
        let path = Cell::path(path).fitted(self.page.width.saturating_sub(name.width() + 2));
        self.page.blank();
        self.page.line(name.and(PLAIN, "  ").then(path));
        table.write(&mut self.page);
    }

    fn note_missing_source(&mut self, shown: &[LineRow]) {
        let matters = |line: &&LineRow| self.options.chosen_functions || line.row.function.is_mine();
        let missing = shown
            .iter()
            .filter(matters)
            .filter(|line| self.source_of(line).is_none())
            .find_map(|line| line.file);
        if let Some(file) = missing {
            self.footnote(&format!(
                "No source is shown for {file}: it is not under this folder. Name a folder that holds it with --source-path."
            ));
        } else if !shown.is_empty() && shown.iter().all(|line| line.line.is_none()) {
            self.footnote(
                "This code has no line information. Build it with -g (for Cargo, `debug = true` in the profile), or \
                 install its debug symbols and run `vesper symbolize`. `--view instructions` needs none.",
            );
        }
    }
}
