//! JSON and CSV. A view is a [`Sheet`] of named fields, and both formats write that.

mod build;
pub mod compare;
mod csv;
mod fields;
mod heap;
mod json;
mod locks;
mod overview;
pub mod page;
mod slowest;

use std::borrow::Cow;

pub use csv::{inert, write_csv};
pub use json::write_json;

enum Value<'r> {
    Null,
    Flag(bool),
    Number(u64),
    Text(Cow<'r, str>),
    Names(Vec<&'r str>),
    /// A list or an object.
    Nested(serde_json::Value),
}

/// Rows are read a cell at a time, so that a large tree is never copied.
struct Sheet<'r> {
    rows: usize,
    fields: Vec<Field<'r>>,
}

struct Field<'r> {
    name: String,
    of_row: Box<dyn Fn(usize) -> Value<'r> + 'r>,
}

impl<'r> Sheet<'r> {
    fn new(rows: usize) -> Sheet<'r> {
        Sheet { rows, fields: Vec::new() }
    }

    fn with<V: Into<Value<'r>>>(
        mut self,
        name: impl Into<String>,
        of_row: impl Fn(usize) -> V + 'r,
    ) -> Sheet<'r> {
        self.fields.push(Field { name: name.into(), of_row: Box::new(move |row| of_row(row).into()) });
        self
    }
}

impl From<bool> for Value<'_> {
    fn from(flag: bool) -> Self {
        Value::Flag(flag)
    }
}

impl From<u64> for Value<'_> {
    fn from(number: u64) -> Self {
        Value::Number(number)
    }
}

impl From<u32> for Value<'_> {
    fn from(number: u32) -> Self {
        Value::Number(number.into())
    }
}

impl<'r> From<&'r str> for Value<'r> {
    fn from(text: &'r str) -> Self {
        Value::Text(text.into())
    }
}

impl From<String> for Value<'_> {
    fn from(text: String) -> Self {
        Value::Text(text.into())
    }
}

impl<'r> From<Cow<'r, str>> for Value<'r> {
    fn from(text: Cow<'r, str>) -> Self {
        Value::Text(text)
    }
}

impl From<serde_json::Value> for Value<'_> {
    fn from(nested: serde_json::Value) -> Self {
        Value::Nested(nested)
    }
}

impl<'r, V: Into<Value<'r>>> From<Option<V>> for Value<'r> {
    fn from(value: Option<V>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}
