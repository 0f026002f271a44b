//! A summary's rows, and the two ways to write them.

use std::borrow::Cow;
use std::io::{self, Write};

use quick_xml::events::{BytesDecl, Event};
use vesper_render::{inert, printable_in_xml};

use super::Kind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Csv,
    Xml,
}

pub(super) enum Cell {
    Text(String),
    Number(u64),
    /// A percentage, or milliseconds.
    Decimal(f64),
    Address(u64),
    /// Not measured. The classic tool wrote 0, which would pass for a figure.
    Unknown,
}

impl From<&str> for Cell {
    fn from(text: &str) -> Cell {
        Cell::Text(text.to_owned())
    }
}

impl From<Option<u64>> for Cell {
    fn from(number: Option<u64>) -> Cell {
        number.map_or(Cell::Unknown, Cell::Number)
    }
}

pub struct Table<'a> {
    /// Of the XML elements: the table's, and a row's.
    names: [String; 2],
    titles: Vec<String>,
    /// Made as they are written, so that a large tree is never copied.
    rows: Box<dyn Iterator<Item = Vec<Cell>> + 'a>,
    groups_thousands: bool,
}

impl<'a> Table<'a> {
    pub(super) fn new(
        kind: Kind,
        titles: impl IntoIterator<Item = impl Into<String>>,
        rows: impl Iterator<Item = Vec<Cell>> + 'a,
    ) -> Table<'a> {
        Table::named([kind.title(), kind.name().to_owned()], titles, rows)
    }

    pub(super) fn named(
        names: [String; 2],
        titles: impl IntoIterator<Item = impl Into<String>>,
        rows: impl Iterator<Item = Vec<Cell>> + 'a,
    ) -> Table<'a> {
        Table {
            names,
            titles: titles.into_iter().map(Into::into).collect(),
            rows: Box::new(rows),
            groups_thousands: false,
        }
    }

    pub(super) fn grouping_thousands(self) -> Table<'a> {
        Table { groups_thousands: true, ..self }
    }

    pub fn write(self, format: Format, mut output: impl Write) -> io::Result<()> {
        match format {
            Format::Csv => self.write_csv(&mut output)?,
            Format::Xml => self.write_xml(&mut output)?,
        }
        output.flush()
    }

    /// By hand, since the layout quotes by the kind of a value and not by its characters.
    fn write_csv(self, output: &mut impl Write) -> io::Result<()> {
        writeln!(output, "{},", self.titles.join(","))?;
        for row in self.rows {
            for cell in row {
                match cell {
                    Cell::Text(text) => write!(output, "\"{}\",", inert(&text).replace('"', "\"\""))?,
                    _ if self.groups_thousands => write!(output, "{},", grouped(&cell.plain()))?,
                    _ => write!(output, "{},", cell.plain())?,
                }
            }
            writeln!(output)?;
        }
        Ok(())
    }

    fn write_xml(self, output: &mut impl Write) -> io::Result<()> {
        let attributes: Vec<String> = self.titles.iter().map(|title| attribute(title)).collect();
        let mut writer = quick_xml::Writer::new_with_indent(&mut *output, ' ', 2);
        writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("utf-8"), None)))?;
        writer.create_element("PerformanceReport").write_inner_content(|writer| {
            writer.create_element(&self.names[0]).write_inner_content(|writer| {
                for row in self.rows {
                    let known =
                        attributes.iter().zip(&row).filter(|(_, cell)| !matches!(cell, Cell::Unknown));
                    let known = known.map(|(name, cell)| (name.as_str(), Cow::from(cell.plain())));
                    writer.create_element(&self.names[1]).with_attributes(known).write_empty()?;
                }
                Ok(())
            })?;
            Ok(())
        })?;
        writeln!(output)
    }
}

impl Cell {
    fn plain(&self) -> String {
        match self {
            Cell::Text(text) => printable_in_xml(text),
            Cell::Number(number) => number.to_string(),
            Cell::Decimal(number) => format!("{number:.2}"),
            Cell::Address(address) => format!("0x{address:08X}"),
            Cell::Unknown => String::new(),
        }
    }
}

/// `"8,735.20"`, with the quotes, for `8735.20`.
fn grouped(number: &str) -> String {
    let (mut text, mut at) = (number.to_owned(), number.find('.').unwrap_or(number.len()));
    while at > 3 {
        at -= 3;
        text.insert(at, ',');
    }
    if text.len() > number.len() { format!("\"{text}\"") } else { text }
}

/// The known names follow one rule, so the others do too.
fn attribute(title: &str) -> String {
    let word = |word| match word {
        "Inclusive" => "Incl",
        "Exclusive" => "Excl",
        "%" => "Percent",
        "of" => "Of",
        word => word,
    };
    match title {
        "Function Line Number" => "LineNumber".to_owned(),
        "Process ID" => "PID".to_owned(),
        _ => title.split(' ').map(word).collect(),
    }
}
