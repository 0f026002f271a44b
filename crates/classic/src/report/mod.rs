//! VSPerfReport.
//!
//! [`SYNTAX`] reads a line, and [`Request`] says what it asks for. Each [`Kind`] of summary gives a [`Table`],
//! which is written as CSV or XML. [`condensed`] and [`without_names`] make the other forms of a profile.

mod call_trace;
mod columns;
mod diff;
mod estimates;
mod flags;
mod functions;
mod kind;
mod request;
mod run;
mod saved;
mod table;
#[cfg(test)]
mod tests;
mod types;

pub use call_trace::call_trace;
pub use diff::{DiffRequest, diff_tables};
pub use estimates::estimates_note;
pub use flags::{Key, SYNTAX};
pub use kind::Kind;
pub use request::{Request, Summaries, symbol_folders};
pub use run::mark_lines;
pub use saved::{condensed, lost_names, without_names};
pub use table::{Format, Table};
