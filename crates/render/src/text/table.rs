//! Columns that share the width of the page.

use anstyle::Style;

use super::fit;
use super::page::{DIM, Line, PLAIN, Page, width};
use crate::printable;

const GAP: usize = 2;

/// A note is dropped rather than leave a long name fewer columns than this.
const NAME_BEFORE_NOTE: usize = 20;

/// Longer than this, a name's generics bury it even where there is room for them.
const LONGEST_WHOLE_NAME: usize = 72;

/// Whoever asks for a page this wide wants names whole.
const AMPLE_ROOM: usize = 200;

#[derive(Clone)]
pub(super) struct Column {
    title: String,
    is_number: bool,
    /// The most that it claims at the cost of an optional column.
    claim: usize,
    /// The column with the highest is dropped first, and one with zero never.
    spareness: u8,
}

impl Column {
    pub fn number(title: &str) -> Column {
        Column { is_number: true, ..Column::text(title, usize::MAX) }
    }

    pub fn text(title: &str, claim: usize) -> Column {
        Column { title: title.to_owned(), is_number: false, claim, spareness: 0 }
    }

    pub fn optional(self, spareness: u8) -> Column {
        Column { spareness, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shrink {
    KeepStart,
    KeepEnd,
    AsName,
}

#[derive(Clone)]
pub(super) struct Cell {
    lead_in: String,
    text: String,
    note: String,
    shrink: Shrink,
    style: Style,
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Cell {
        Cell {
            lead_in: String::new(),
            text: text.into(),
            note: String::new(),
            shrink: Shrink::KeepStart,
            style: PLAIN,
        }
    }

    pub fn path(path: impl Into<String>) -> Cell {
        Cell { shrink: Shrink::KeepEnd, style: DIM, ..Cell::text(path) }
    }

    pub fn name(name: &str) -> Cell {
        Cell { shrink: Shrink::AsName, ..Cell::text(name) }
    }

    /// Faint words before the text, which stay whole.
    pub fn after(self, lead_in: impl Into<String>) -> Cell {
        Cell { lead_in: lead_in.into(), ..self }
    }

    /// Faint words after the text, which stay whole or go.
    pub fn with_note(self, note: impl Into<String>) -> Cell {
        Cell { note: note.into(), ..self }
    }

    pub fn styled(self, style: Style) -> Cell {
        Cell { style, ..self }
    }

    /// The fewest columns in which it loses no more than it can spare.
    fn least(&self) -> usize {
        let text = match self.shrink {
            Shrink::KeepStart => width(&self.text),
            Shrink::KeepEnd => width(self.text.rsplit('/').next().unwrap_or_default()),
            Shrink::AsName => fit::least_for_name(&self.text),
        };
        width(&self.lead_in) + text + width(&self.note)
    }

    pub fn fitted(&self, columns: usize) -> Line {
        let lead_in = if width(&self.lead_in) < columns { &*self.lead_in } else { "" };
        let room = columns - width(lead_in);
        let has_room_for_note =
            !self.note.is_empty() && self.least().min(width(&self.note) + NAME_BEFORE_NOTE) <= room;
        let note = if has_room_for_note { &*self.note } else { "" };
        let room = room - width(note);
        let text = match self.shrink {
            Shrink::KeepStart => fit::start(&printable(&self.text), room),
            Shrink::KeepEnd => fit::end(&printable(&self.text), room),
            Shrink::AsName => {
                fit::name(&self.text, if room < AMPLE_ROOM { room.min(LONGEST_WHOLE_NAME) } else { room })
            }
        };
        Line::of(DIM, lead_in).and(self.style, &text).and(DIM, note)
    }
}

pub(super) struct Table {
    columns: Vec<Column>,
    rows: Vec<Entry>,
}

enum Entry {
    Cells(Vec<Cell>),
    /// A line across all the columns, after an empty one.
    Heading(Line),
    Blank,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Table {
        Table { columns: columns.into_iter().collect(), rows: Vec::new() }
    }

    /// Cells may be missing from the end.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(Entry::Cells(cells.into_iter().collect()));
    }

    pub fn heading(&mut self, heading: Line) {
        self.rows.push(Entry::Heading(heading));
    }

    pub fn blank(&mut self) {
        self.rows.push(Entry::Blank);
    }

    pub fn write(&self, page: &mut Page) {
        self.write_from(page, 0);
    }

    /// For a table whose rows hold its titles.
    pub fn write_untitled(&self, page: &mut Page) {
        self.write_from(page, 1);
    }

    fn write_from(&self, page: &mut Page, first_line: usize) {
        let mut lines = vec![Line::default(); self.rows.len() + 1];
        let mut used = 0;
        let mut unused = 0;
        for (index, allowed) in self.widths(page.width) {
            let column = &self.columns[index];
            let title = Cell::text(&*column.title).styled(DIM);
            let cells = std::iter::once(Some(&title)).chain(self.cells(index));
            let fitted: Vec<Line> = cells
                .map(|cell| cell.map(|cell| cell.fitted(allowed + unused)).unwrap_or_default())
                .collect();
            // Names shrink in steps, so a column may leave room for the next.
            let taken = fitted.iter().map(Line::width).max().unwrap_or(0);
            unused = (allowed + unused).saturating_sub(taken);
            for (line, cell) in lines.iter_mut().zip(fitted) {
                let start = if column.is_number { used + taken - cell.width() } else { used };
                *line = std::mem::take(line).padded_to(start).then(cell);
            }
            used += taken + GAP;
        }
        if self.rows.is_empty() {
            return;
        }
        let mut lines = lines.into_iter();
        lines.by_ref().take(1).skip(first_line).for_each(|titles| page.line(titles));
        for (index, (entry, line)) in self.rows.iter().zip(lines).enumerate() {
            match entry {
                Entry::Cells(_) => page.line(line),
                Entry::Blank => page.blank(),
                Entry::Heading(heading) => {
                    if index > 0 {
                        page.blank();
                    }
                    page.line(heading.clone());
                }
            }
        }
    }

    fn cells(&self, column: usize) -> impl Iterator<Item = Option<&Cell>> {
        self.rows
            .iter()
            .map(move |entry| if let Entry::Cells(cells) = entry { cells.get(column) } else { None })
    }

    /// The columns that stay, each with its width.
    fn widths(&self, page_width: usize) -> Vec<(usize, usize)> {
        let natural: Vec<usize> = (0..self.columns.len())
            .map(|index| {
                let widest = self
                    .cells(index)
                    .flatten()
                    .map(|cell| cell.fitted(page_width).width())
                    .max()
                    .unwrap_or(0);
                if widest == 0 { 0 } else { widest.max(width(&self.columns[index].title)) }
            })
            .collect();
        let start = |index: usize| {
            let column = &self.columns[index];
            let least = self.cells(index).flatten().map(Cell::least).fold(width(&column.title), usize::max);
            (index, least.min(column.claim).min(natural[index]))
        };
        let mut widths: Vec<(usize, usize)> =
            (0..natural.len()).filter(|&index| natural[index] > 0).map(start).collect();
        let needed = |widths: &[(usize, usize)]| {
            widths.iter().map(|(_, width)| width + GAP).sum::<usize>().saturating_sub(GAP)
        };

        while needed(&widths) > page_width {
            let column = |position: &usize| &self.columns[widths[*position].0];
            let sparest =
                (0..widths.len()).filter(|at| column(at).spareness > 0).max_by_key(|at| column(at).spareness);
            let widest = (0..widths.len()).filter(|at| !column(at).is_number).max_by_key(|&at| widths[at].1);
            match (sparest, widest) {
                (Some(position), _) => _ = widths.remove(position),
                (None, Some(position)) if widths[position].1 > 1 => widths[position].1 -= 1,
                _ => break,
            }
        }
        while needed(&widths) < page_width {
            let cramped = widths.iter_mut().filter(|(index, width)| *width < natural[*index]);
            let Some((_, width)) =
                cramped.min_by_key(|(index, width)| *width * 16 / self.columns[*index].claim)
            else {
                break;
            };
            *width += 1;
        }
        widths
    }
}
