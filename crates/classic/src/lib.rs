//! The command lines of the classic Visual Studio Profiler, as Vesper's operations.
//!
//! - [`Tool`] names the five commands, and [`links`] makes Vesper answer to those names.
//! - Each tool has a [`Syntax`]: a table of [`Flag`]s that both reads a [`Line`] and writes the help.
//! - [`collect`], [`instrument`], [`report`] and [`clr_env`] hold those tables, and make operations of the lines.
//! - [`Numbered`] is a message that has a `VSPnnnn` number.

#![forbid(unsafe_code)]

pub mod clr_env;
pub mod collect;
pub mod instrument;
mod line;
pub mod links;
mod numbered;
pub mod report;
mod tool;
mod wording;

pub use line::{Flag, Given, Line, LineError, Syntax};
pub use numbered::Numbered;
pub use tool::Tool;
pub use wording::in_classic_terms;
