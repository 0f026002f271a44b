use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use vesper_analysis::{Report, View};

use super::{Sheet, Value, fields, heap, locks, overview, slowest};
use crate::Options;
use crate::printable::is_unsafe;

/// One object, with a line for each member and each row.
pub fn write_json(report: &Report, options: &Options, output: impl Write) -> io::Result<()> {
    let sheets = match &report.view {
        View::Summary(summary) => fields::summary_sheets(summary, report),
        View::Slowest(view) => {
            slowest::lists(view, report).into_iter().chain([("rows", slowest::rows(view, report))]).collect()
        }
        _ => vec![("rows", fields::sheet(report, options))],
    };
    let of_method = match &report.view {
        View::Summary(summary) => (summary.heap.as_ref().map(|lists| heap::summary_sheets(lists, report)))
            .or(summary.locks.as_ref().map(|lists| locks::summary_sheets(lists, report))),
        _ => None,
    };
    let sheets = sheets.into_iter().map(|(name, sheet)| (name.to_owned(), sheet));
    write_object(
        overview::overview(report, options),
        sheets.chain(of_method.into_iter().flatten()).collect(),
        output,
    )
}

pub(super) fn write_object(
    members: Vec<(&str, serde_json::Value)>,
    sheets: Vec<(String, Sheet)>,
    mut output: impl Write,
) -> io::Result<()> {
    let mut separator = "{";
    for (name, value) in members {
        write!(output, "{}\n\"{name}\":", std::mem::replace(&mut separator, ","))?;
        write_plain(&mut output, &value)?;
    }
    for (name, sheet) in sheets {
        write!(output, ",\n\"{name}\":")?;
        write_rows(&mut output, &sheet)?;
    }
    output.write_all(b"\n}\n")
}

fn write_rows(output: &mut impl Write, sheet: &Sheet) -> io::Result<()> {
    let mut keys = Vec::new();
    for field in &sheet.fields {
        let mut key = Vec::from(if keys.is_empty() { "\n{" } else { "," });
        write_plain(&mut key, &field.name)?;
        key.push(b':');
        keys.push(key);
    }
    output.write_all(b"[")?;
    for row in 0..sheet.rows {
        for (key, field) in keys.iter().zip(&sheet.fields) {
            output.write_all(key)?;
            match (field.of_row)(row) {
                Value::Null => write_plain(output, &()),
                Value::Flag(flag) => write_plain(output, &flag),
                Value::Number(number) => write_plain(output, &number),
                Value::Text(text) => write_plain(output, &text),
                Value::Names(names) => write_plain(output, &names),
                Value::Nested(nested) => write_plain(output, &nested),
            }?;
        }
        output.write_all(if row + 1 < sheet.rows { b"}," } else { b"}\n" })?;
    }
    output.write_all(b"]")
}

pub(super) fn write_plain(output: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut Serializer::with_formatter(output, TerminalSafe))?)
}

/// JSON itself escapes only the C0 controls, and it is often read on a terminal.
struct TerminalSafe;

impl Formatter for TerminalSafe {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, output: &mut W, mut text: &str) -> io::Result<()> {
        if text.bytes().all(|byte| byte < 0x7f) {
            return output.write_all(text.as_bytes());
        }
        while let Some((at, character)) = text.char_indices().find(|&(_, character)| is_unsafe(character)) {
            write!(output, "{}\\u{:04x}", &text[..at], u32::from(character))?;
            text = &text[at + character.len_utf8()..];
        }
        output.write_all(text.as_bytes())
    }
}
