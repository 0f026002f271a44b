//! Styled lines of a bounded width. All text passes through here, and is made printable on the way.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::fit;
use crate::{Terminal, printable};

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const HOT: Style = AnsiColor::Red.on_default().bold();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(super) const COMMAND: Style = AnsiColor::Cyan.on_default();

pub(super) const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

const WIDTHS: std::ops::RangeInclusive<usize> = 30..=10_000;

/// The columns that the text takes once it is printable.
pub(super) fn width(text: &str) -> usize {
    printable(text).width()
}

#[derive(Clone, Default)]
pub(super) struct Line {
    spans: Vec<(Style, String)>,
}

impl Line {
    pub fn of(style: Style, text: &str) -> Line {
        Line::default().and(style, text)
    }

    pub fn and(mut self, style: Style, text: &str) -> Line {
        self.spans.push((style, printable(text).into_owned()));
        self
    }

    pub fn then(mut self, other: Line) -> Line {
        self.spans.extend(other.spans);
        self
    }

    pub fn padded_to(self, columns: usize) -> Line {
        let padding = " ".repeat(columns.saturating_sub(self.width()));
        self.and(PLAIN, &padding)
    }

    pub fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| text.width()).sum()
    }
}

pub(super) struct Page {
    pub width: usize,
    colour: bool,
    text: String,
    /// Each label and its paragraph, for the web page to lay out in its own way.
    pub paragraphs: Vec<(String, String)>,
}

impl Page {
    pub fn new(terminal: Terminal) -> Page {
        let width = terminal.width.clamp(*WIDTHS.start(), *WIDTHS.end());
        Page { width, colour: terminal.colour, text: String::new(), paragraphs: Vec::new() }
    }

    /// Cuts the line if it is too long.
    pub fn line(&mut self, line: Line) {
        self.write(line, self.width);
    }

    /// For a command, which must be whole to be of use.
    pub fn uncut_line(&mut self, line: Line) {
        self.write(line, usize::MAX);
    }

    fn write(&mut self, mut line: Line, mut room: usize) {
        while line.spans.pop_if(|(_, text)| text.trim_end().is_empty()).is_some() {}
        for (style, text) in line.spans {
            let text = fit::start(&text, room);
            room -= text.width().min(room);
            let style = if self.colour && !text.is_empty() { style } else { PLAIN };
            self.text.push_str(&format!("{style}{text}{style:#}"));
        }
        self.text.push('\n');
    }

    /// One empty line, however often it is asked for.
    pub fn blank(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// A paragraph, wrapped to hang at `indent`, with the label before its first line.
    pub fn labelled(&mut self, label: &str, indent: usize, paragraph: &str, style: Style) {
        self.paragraphs.push((label.to_owned(), printable(paragraph).into_owned()));
        let (label, indent) = match indent > self.width / 2 {
            true => {
                self.line(Line::of(BOLD, label));
                ("", 0)
            }
            false => (label, indent),
        };
        let lines = fit::wrapped(&printable(paragraph), self.width - indent);
        self.hanging(label, indent, lines.iter().map(|text| Line::of(style, text)));
    }

    pub fn hanging(&mut self, label: &str, indent: usize, lines: impl IntoIterator<Item = Line>) {
        for (index, line) in lines.into_iter().enumerate() {
            self.line(Line::of(BOLD, if index == 0 { label } else { "" }).padded_to(indent).then(line));
        }
    }

    pub fn holds(&self, character: char) -> bool {
        self.text.contains(character)
    }

    pub fn finish(mut self) -> String {
        self.text.truncate(self.text.trim_end_matches('\n').len());
        self.text + "\n"
    }
}
