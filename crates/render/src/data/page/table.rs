//! A sheet by column, with each function's names given once, so that 200,000 rows stay small.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use vesper_analysis::{CallFigure, CallTree, Extent, Function, FunctionKind, Report, Row, Source, View};

use super::columns::Column;
use crate::data::{Field, Sheet, Value};
use crate::printable;

#[derive(Serialize)]
pub(super) struct Table<'r> {
    rows: usize,
    columns: Vec<Column>,
    data: BTreeMap<String, Values<'r>>,
    /// By field, the rows in which it is an estimate.
    estimated: BTreeMap<&'r str, Vec<usize>>,
    /// Each row's function, if the rows have any.
    ids: Vec<u32>,
    functions: BTreeMap<u32, Named>,
    /// The fields of the leading metric.
    own: Option<&'r str>,
    total: Option<&'r str>,
    range: Option<[u64; 2]>,
    folded: BTreeMap<usize, Vec<u32>>,
    trimmed: usize,
    /// The threshold that was used, in percent.
    trim: Option<f64>,
    omitted: usize,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
struct Named {
    name: String,
    kind: &'static str,
    module: Option<String>,
    file: Option<String>,
    line: Option<u32>,
    inlined_at: u32,
}

struct Values<'r> {
    rows: usize,
    field: Field<'r>,
}

impl<'r> Table<'r> {
    /// `rows` are the sheet's, or none if those are not of functions.
    pub fn of_functions(report: &'r Report<'r>, sheet: Sheet<'r>, mut rows: Vec<&Row>) -> Table<'r> {
        let omitted = rows.len().saturating_sub(sheet.rows);
        rows.truncate(sheet.rows);
        let lead = |extent| {
            let source = match extent {
                Extent::Exclusive if report.probed.calls == Some(report.lead.metric) => {
                    Source::Calls(CallFigure::Count)
                }
                _ => Source::Sum { metric: report.lead.metric, extent },
            };
            report.fields.iter().find(|field| field.source == source).map(|field| &*field.name)
        };
        let mut table = Table {
            rows: sheet.rows,
            columns: Vec::new(),
            data: BTreeMap::new(),
            estimated: BTreeMap::new(),
            ids: rows.iter().map(|row| row.function.id).collect(),
            functions: BTreeMap::new(),
            own: lead(Extent::Exclusive),
            total: lead(Extent::Inclusive),
            range: report.range.map(|range| [range.from_ns, range.to_ns]),
            folded: BTreeMap::new(),
            trimmed: 0,
            trim: None,
            omitted,
            warnings: Vec::new(),
            notes: Vec::new(),
        };
        table.name(rows.iter().map(|row| row.function));
        let has_places = matches!(report.view, View::Lines(_) | View::Instructions(_));
        for field in sheet.fields {
            match &*field.name {
                "function" | "inlined_at" | "folded" => {}
                "module" if !rows.is_empty() => {}
                "file" | "line" if !has_places => {}
                "estimated" => table.note_estimates(&field),
                _ => table.add(report, field),
            }
        }
        table
    }

    pub fn fold(&mut self, tree: &CallTree) {
        (self.trimmed, self.trim, self.omitted) = (tree.trimmed, tree.options.trim, tree.omitted);
        self.name(tree.rows.iter().flat_map(|row| &row.folded).copied());
        let folded = tree.rows.iter().enumerate().filter(|(_, row)| !row.folded.is_empty());
        self.folded =
            folded.map(|(index, row)| (index, row.folded.iter().map(|of| of.id).collect())).collect();
    }

    fn add(&mut self, report: &Report, field: Field<'r>) {
        let mut values = (0..self.rows).map(|row| (field.of_row)(row));
        let first = values.find(|value| !matches!(value, Value::Null));
        // A column with nothing in it only takes up room.
        if first.is_some() || self.rows == 0 {
            self.columns.extend(Column::of(report, &field.name, matches!(first, Some(Value::Number(_)))));
        }
        self.data.insert(field.name.clone(), Values { rows: self.rows, field });
    }

    fn note_estimates(&mut self, field: &Field<'r>) {
        for row in 0..self.rows {
            if let Value::Names(names) = (field.of_row)(row) {
                names.into_iter().for_each(|name| self.estimated.entry(name).or_default().push(row));
            }
        }
    }

    pub fn name<'f>(&mut self, functions: impl Iterator<Item = &'f Function<'f>>) {
        let safe = |text: &str| printable(text).into_owned();
        for function in functions {
            self.functions.entry(function.id).or_insert_with(|| Named {
                name: safe(&function.name),
                kind: kind_name(function.kind),
                module: function.module.map(|module| safe(&module.name())),
                file: function.file.map(safe),
                line: function.line,
                inlined_at: function.inlined_at,
            });
        }
    }
}

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq((0..self.rows).map(|row| Cell((self.field.of_row)(row))))
    }
}

struct Cell<'r>(Value<'r>);

impl Serialize for Cell<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Value::Null => serializer.serialize_none(),
            Value::Flag(flag) => serializer.serialize_u8((*flag).into()),
            Value::Number(number) => serializer.serialize_u64(*number),
            Value::Text(text) => serializer.serialize_str(&printable(text)),
            Value::Names(names) => serializer.serialize_str(&printable(&names.join(", "))),
            Value::Nested(nested) => serializer.serialize_str(&printable(&nested.to_string())),
        }
    }
}

/// The page's styles know it.
pub(crate) fn kind_name(kind: FunctionKind) -> &'static str {
    match kind {
        FunctionKind::Mine => "mine",
        FunctionKind::Library => "library",
        FunctionKind::Program => "program",
        _ => "marker",
    }
}
