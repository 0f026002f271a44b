//! From a view to text, JSON or CSV. Nothing here reads a file or prints.
//!
//! - [`write_json`] and [`write_csv`] share one list of fields for each view, in `data`.
//! - [`to_text`] fits a view to a terminal. Each view has a file in `text`, beside the tables, names and
//!   call chains that they are made of.
//! - [`page`] turns the same fields into the tables of the viewer's page.
//! - [`warnings`] says what a reader of a view other than the summary should be told as well.
//! - `compare` has the words for diffs and budgets, and their Markdown and JUnit XML.
//!
//! Every name in a profile comes from the target. None reaches the output except through [`printable`],
//! or JSON's own escapes.

#![forbid(unsafe_code)]

mod advice;
mod compare;
mod data;
mod findings;
mod gaps;
mod options;
mod printable;
mod probe_advice;
mod quantity;
mod single_calls;
mod slowdown;
mod source;
#[cfg(test)]
mod tests;
mod text;

pub use advice::{warnings, why_empty};
pub use compare::junit::write_junit;
pub use compare::markdown::{check_markdown, diff_markdown};
pub use compare::page::diff_page;
pub use compare::verdicts::{check_remarks, check_text};
pub use compare::{diff_headlines, verdict_name};
pub use data::compare::{write_check_json, write_diff_csv, write_diff_json};
pub use data::{inert, page, write_csv, write_json};
pub use options::{Invocation, Options, Saved, Terminal};
pub use printable::{printable, printable_in_xml};
pub use single_calls::timeline_gaps;
pub use source::{SourceText, Sources};
pub use text::command::shell_word;
pub use text::{diff_text, to_text};
