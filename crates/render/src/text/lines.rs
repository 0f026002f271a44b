//! The lines view: the busiest lines, then the source around them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use vesper_analysis::{Extent, Figures, LineRow};

use super::Text;
use super::page::{BOLD, DIM, PLAIN, width};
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
        if self.is_instrumented() {
            let shown: Vec<&LineRow> = self.options.limited(rows).iter().collect();
            self.line_table(&shown);
            self.note_omitted(rows.len() - shown.len(), "line");
            self.note_whole_functions("line");
        } else if self.options.chosen_functions {
            let shown = self.options.limited(rows);
            let (with_source, without): (Vec<_>, Vec<_>) =
                shown.iter().partition(|line| self.source_line(line).is_some());
            self.annotate(&with_source, rows);
            self.page.blank();
            self.line_table(&without);
            self.note_missing_source(&without);
            self.note_omitted(rows.len() - shown.len(), "line");
        } else {
            let by_total = self.report.lead.extent == Some(Extent::Inclusive);
            let listed: Vec<&LineRow> =
                rows.iter().filter(|line| by_total || self.exclusive(&line.row.figures) > 0).collect();
            let shown = self.options.limited(&listed);
            self.line_table(shown);
            self.note_omitted(listed.len() - shown.len(), "line");
            self.annotate(&self.lines_to_annotate(rows), rows);
            self.note_missing_source(shown);
        }
    }

    /// Shows the source around `lines`, a function at a time. `all` gives figures to their neighbours.
    fn annotate(&mut self, lines: &[&LineRow], all: &[LineRow]) {
        let mut groups: HashMap<_, (usize, Vec<&LineRow>, BTreeMap<u32, &Figures>)> = HashMap::new();
        for (rank, &line) in lines.iter().enumerate() {
            groups
                .entry((line.row.function.id, line.file))
                .or_insert((rank, vec![], BTreeMap::new()))
                .1
                .push(line);
        }
        for line in all {
            if let Some((.., figures)) = groups.get_mut(&(line.row.function.id, line.file)) {
                figures.extend(line.line.map(|number| (number, &line.row.figures)));
            }
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|(rank, ..)| *rank);
        groups.iter().for_each(|(_, group, figures)| self.annotated_source(group, figures));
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
        let notable = || rows.iter().filter(is_notable).filter(|line| self.source_line(line).is_some());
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
            [Column::text("line", 26), Column::text("function", 40), Column::text("source", 30).optional(3)];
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

    /// `group` is lines of one function in one file. `figures` are those of all its lines there.
    fn annotated_source(&mut self, group: &[&LineRow], figures: &BTreeMap<u32, &Figures>) {
        let (first, options) = (group[0], self.options);
        let (function, Some(file)) = (first.row.function, first.file) else { return };
        let Some(source) = options.sources.get(file) else { return };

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
        let bridged = numbers
            .windows(2)
            .filter(|pair| pair[1] - pair[0] <= BRIDGED + 1)
            .flat_map(|pair| pair[0]..pair[1]);
        let numbers: BTreeSet<u32> = bridged.chain(numbers.iter().copied()).collect();
        let texts: Vec<(u32, String)> =
            numbers.into_iter().filter_map(|number| Some((number, source.line(number)?))).collect();
        let indents = texts.iter().filter_map(|(_, text)| text.find(|character| character != ' '));
        let indent = indents.min().unwrap_or(0);
        for (index, (number, text)) in texts.iter().enumerate() {
            if index > 0 && texts[index - 1].0 + 1 < *number {
                table.row([Cell::text(""), Cell::text(""), Cell::text("⋮").styled(DIM)]);
            }
            let ([own, total], style) = match figures.get(number) {
                Some(figures) => ([self.own_cell(figures), self.total_cell(figures)], PLAIN),
                None => ([Cell::text(""), Cell::text("")], DIM),
            };
            let text = Cell::text(text.get(indent..).unwrap_or_default()).styled(style);
            table.row([own, total, Cell::text(number.to_string()).styled(DIM), text]);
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

    fn note_missing_source(&mut self, shown: &[&LineRow]) {
        let matters = |line: &&&LineRow| self.options.chosen_functions || line.row.function.is_mine();
        let missing = shown
            .iter()
            .filter(matters)
            .filter(|line| self.source_of(line).is_none())
            .find_map(|line| line.file);
        if let Some(file) = missing {
            self.footnote(&format!(
                "No source is shown for {file}: it is not under this folder. Name a folder that holds it with --source-path."
            ));
        } else if !shown.is_empty() && shown.iter().all(|line| line.row.function.is_generated()) {
            self.footnote(
                "A JIT compiler's code has no figures by line. `--view caller-callee` shows what it calls.",
            );
        } else if !shown.is_empty() && shown.iter().all(|line| line.line.is_none()) {
            self.footnote(
                "This code has no line information. Build it with -g (for Cargo, `debug = true` in the profile), or \
                 install its debug symbols and run `vesper symbolize`. `--view instructions` needs none.",
            );
        }
    }
}
