//! The call tree and the hot path.

use vesper_analysis::{CallTree, Figures, Function, HotPath, Row, TreeRow};

use super::Text;
use super::calls::Shown;
use super::chain::{Chain, repeats};
use super::page::{BOLD, DIM, Line, PLAIN, width};
use super::table::{Cell, Column, Table};
use crate::quantity::{count, counted};

const SHARE_WIDTH: usize = 6;
const LINES_FOR_A_FOLD: usize = 2;

impl Text<'_> {
    pub(super) fn call_tree(&mut self, tree: &CallTree) {
        self.heading(if tree.options.invert { "Inverted call tree" } else { "Call tree" });
        self.tree(tree);
    }

    pub(super) fn tree(&mut self, tree: &CallTree) {
        let figures = self.tree_figures(tree.options.invert);
        let shares = if self.is_instrumented() { &["total"][..] } else { &["total", "own"] };
        let titles = Vec::from_iter(shares.iter().copied().chain(figures.iter().map(|shown| &*shown.title)));
        let cells: Vec<Vec<Line>> = (tree.rows.iter())
            .map(|node| {
                self.node_cells(&figures, &node.row.figures)
                    .iter()
                    .map(|cell| cell.fitted(self.page.width))
                    .collect()
            })
            .collect();
        let widest = |column: usize| {
            cells
                .iter()
                .map(|row| row[column].width())
                .fold(SHARE_WIDTH.max(width(titles[column])), usize::max)
        };
        let widths: Vec<usize> = (0..titles.len()).map(widest).collect();
        if !tree.rows.is_empty() {
            let title = if tree.options.invert { "function, then its callers" } else { "function" };
            let titles: String =
                titles.iter().zip(&widths).map(|(title, &width)| format!("{title:>width$}  ")).collect();
            self.page.line(Line::of(DIM, &format!("{titles}{title}")));
        }
        let mut guides = Guides::new(&tree.rows, self.page.width / 6);
        for (index, (row, cells)) in tree.rows.iter().zip(cells).enumerate() {
            let (branch, beneath) = guides.next(index, row.depth);
            let first = aligned(cells, &widths).and(DIM, &branch);
            let indent = first.width();
            let mut starts = std::iter::once(first);
            let continuation = Line::default().padded_to(indent - width(&beneath)).and(DIM, &beneath);
            for line in self.tree_names(row, self.page.width.saturating_sub(indent), tree.options.invert) {
                self.page.line(starts.next().unwrap_or_else(|| continuation.clone()).then(line));
            }
        }

        let mut notes = Vec::new();
        if let Some(trim) = tree.options.trim.filter(|_| tree.trimmed > 0) {
            notes.push(format!(
                "Trimmed: {} under {trim}% (--no-trim).",
                counted(tree.trimmed as u64, "subtree")
            ));
        }
        if let Some(fold) = tree.options.fold.filter(|_| tree.rows.iter().any(|row| !row.folded.is_empty())) {
            notes.push(format!("Folded: calls within {fold}% of their caller, and recursion (--no-fold)."));
        }
        let is_mine = |row: &&TreeRow| {
            row.row.function.is_mine() || row.folded.iter().any(|function| function.is_mine())
        };
        if (1..tree.rows.len() / 2).contains(&tree.rows.iter().filter(is_mine).count())
            && tree.rows.len() > 12
        {
            notes.push("--just-my-code hides the libraries' frames.".to_owned());
        }
        if tree.options.invert && self.is_instrumented() && !tree.rows.is_empty() {
            notes.push(
                "A caller's row has the figures and calls of the first function that came that way."
                    .to_owned(),
            );
        }
        self.footnote(&notes.join(" "));
        self.note_omitted(tree.omitted, "row");
    }

    fn node_cells(&self, shown: &[Shown], figures: &Figures) -> Vec<Cell> {
        let own = (!self.is_instrumented()).then(|| self.own_cell(figures));
        [self.total_cell(figures)].into_iter().chain(own).chain(self.call_cells(shown, figures)).collect()
    }

    fn tree_names(&self, row: &TreeRow, room: usize, invert: bool) -> Vec<Line> {
        let last = row.folded.last().copied().unwrap_or(row.row.function);
        let mut lines = if row.folded.is_empty() {
            vec![self.name_cell(&row.row).fitted(room)]
        } else {
            let functions: Vec<&Function> =
                std::iter::once(row.row.function).chain(row.folded.iter().copied()).collect();
            let chain = if invert { Chain::of_callers(&functions) } else { Chain::new(&functions) };
            chain.lines(room, LINES_FOR_A_FOLD, Line::default())
        };
        let place = format!("  {}", self.place(last));
        if let Some(line) = lines.pop_if(|line| line.width() + width(&place) <= room) {
            lines.push(line.and(DIM, &place));
        }
        lines
    }

    pub(super) fn hot_path(&mut self, hot: &HotPath) {
        self.heading("Hot path");
        let mut columns = vec![Column::number("total")];
        columns.extend((!self.is_instrumented()).then(|| Column::number("own")));
        columns.extend(self.call_columns(&self.tree_figures(false)));
        columns.extend([Column::text("function", 48), Column::text("where", 24).optional(1)]);
        let mut table = Table::new(columns);
        let functions: Vec<&Function> = hot.path.iter().map(|row| row.function).collect();
        for repeat in repeats(&functions) {
            let rows = &hot.path[repeat.start..][..repeat.length * repeat.times];
            for (offset, first) in rows.iter().take(repeat.length).enumerate() {
                // One row stands for every level of a recursion: the outermost's total, and all their own work.
                let mut row = first.clone();
                let levels = rows.iter().skip(offset).step_by(repeat.length);
                levels.skip(1).for_each(|level| row.figures.add_level(&level.figures));
                let name = match repeat.times {
                    1 => self.name_cell(&row),
                    times => self.name_cell(&row).with_note(format!(" ×{}", count(times as u64))),
                };
                table.row(self.hot_cells(&row, name));
            }
        }
        if !hot.branches.is_empty() {
            table.heading(Line::of(BOLD, "Which calls"));
        }
        hot.branches.iter().for_each(|row| table.row(self.hot_cells(row, self.name_cell(row))));
        table.write(&mut self.page);
    }

    fn hot_cells(&self, row: &Row, name: Cell) -> Vec<Cell> {
        let mut cells = self.node_cells(&self.tree_figures(false), &row.figures);
        cells.extend([name, Cell::path(self.place(row.function))]);
        cells
    }
}

fn aligned(cells: Vec<Line>, widths: &[usize]) -> Line {
    cells.into_iter().zip(widths).fold(Line::default(), |line, (cell, width)| {
        let start = line.width() + width - cell.width();
        line.padded_to(start).then(cell).and(PLAIN, "  ")
    })
}

/// The lines that join a tree's rows. Past the depth that fits, they start again after the depth's number.
pub(super) struct Guides {
    has_later_sibling: Vec<bool>,
    /// For each level above the row, whether a line runs on through it.
    open: Vec<bool>,
    levels: usize,
}

impl Guides {
    fn new(rows: &[TreeRow], levels: usize) -> Guides {
        Guides::for_depths(&rows.iter().map(|row| row.depth).collect::<Vec<_>>(), levels)
    }

    pub fn for_depths(depths: &[usize], levels: usize) -> Guides {
        let mut seen_at_depth = Vec::new();
        let mut has_later_sibling = vec![false; depths.len()];
        for (index, &depth) in depths.iter().enumerate().rev() {
            seen_at_depth.resize(depth + 1, false);
            has_later_sibling[index] = std::mem::replace(&mut seen_at_depth[depth], true);
        }
        Guides { has_later_sibling, open: Vec::new(), levels: levels.max(1) }
    }

    /// What goes before a row, and before any further lines of it. Rows must be asked for in order.
    pub fn next(&mut self, index: usize, depth: usize) -> (String, String) {
        self.open.resize(depth, false);
        self.open.push(self.has_later_sibling[index]);
        if depth == 0 {
            return (String::new(), String::new());
        }
        let skipped = (depth - 1) / self.levels * self.levels;
        let number = if skipped == 0 { String::new() } else { format!("{:<6}", format!("+{skipped} ")) };
        let above: String =
            self.open[skipped + 1..depth].iter().map(|&open| if open { "│ " } else { "  " }).collect();
        let (branch, beneath) = if self.open[depth] { ("├ ", "│ ") } else { ("└ ", "  ") };
        (format!("{number}{above}{branch}"), format!("{above}{beneath}"))
    }
}
