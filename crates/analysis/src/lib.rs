//! From a profile and a filter to views. Nothing here reads a file or prints.
//!
//! 1. [`Analysis::new`] works out what no filter changes: the [`Function`]s, and whose code each is.
//! 2. [`Analysis::select`] applies a [`Filter`] and gives a [`Selection`].
//! 3. Each view is a method of the selection, in a file of its own under `views`. Nearly all grow one
//!    call tree and add it up by some key, so their [`Figures`] have a value for every metric present.
//! 4. [`Selection::report`] puts a [`View`] with its totals and its [`Trust`] in a [`Report`], to render.

#![forbid(unsafe_code)]

mod catalog;
mod caveat;
mod error;
mod figures;
mod filter;
mod focus;
mod ownership;
mod report;
mod selection;
#[cfg(any(test, feature = "sketch"))]
pub mod sketch;
#[cfg(test)]
mod tests;
mod tools;
mod tree;
mod views;

pub use catalog::{Function, FunctionKind};
pub use caveat::Caveat;
pub use error::Error;
pub use figures::{Extent, Figures, Lead, Row};
pub use filter::{Filter, TimeRange};
pub use report::{CutShort, Report, Trust, View};
pub use selection::{Analysis, Selection};
pub use views::call_tree::{CallTree, TreeOptions, TreeRow};
pub use views::caller_callee::{CallRow, CallerCallee, Role};
pub use views::hot_path::HotPath;
pub use views::instructions::InstructionRow;
pub use views::lines::LineRow;
pub use views::modules::ModuleRow;
pub use views::processes::{ProcessRow, ThreadRow};
pub use views::summary::{Hidden, NextStep, OwnRow, Share, Summary, Times, WorkRow};
