use std::io::{self, Write};

use vesper_analysis::Report;

use super::{Sheet, Value, fields, json};
use crate::{Options, printable};

/// A header, then the same rows and fields as in JSON. A list is one cell, written as JSON.
pub fn write_csv(report: &Report, options: &Options, output: impl Write) -> io::Result<()> {
    write_sheet(&fields::sheet(report, options), output)
}

pub(super) fn write_sheet(sheet: &Sheet, output: impl Write) -> io::Result<()> {
    let mut writer = ::csv::Writer::from_writer(output);
    writer.write_record(sheet.fields.iter().map(|field| inert(&field.name))).map_err(as_io)?;
    for row in 0..sheet.rows {
        for field in &sheet.fields {
            let cell = match (field.of_row)(row) {
                Value::Null => Vec::new(),
                Value::Flag(flag) => flag.to_string().into(),
                Value::Number(number) => number.to_string().into(),
                Value::Text(text) => inert(&text).into(),
                Value::Nested(nested) if nested.as_array().is_some_and(Vec::is_empty) => Vec::new(),
                Value::Nested(nested) => as_json(&nested)?,
                Value::Names(names) if names.is_empty() => Vec::new(),
                Value::Names(names) => as_json(&names)?,
            };
            writer.write_field(cell).map_err(as_io)?;
        }
        writer.write_record(None::<&[u8]>).map_err(as_io)?;
    }
    writer.flush()
}

fn as_json(value: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut cell = Vec::new();
    json::write_plain(&mut cell, value)?;
    Ok(cell)
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
pub fn inert(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text.into_owned() }
}

/// Keeps the error's kind, by which a closed pipe is known.
fn as_io(error: ::csv::Error) -> io::Error {
    match error.into_kind() {
        ::csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
