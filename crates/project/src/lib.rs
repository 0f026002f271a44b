//! `vesper.toml`: targets and budgets, and the wizard that writes them.
//!
//! - [`Keys`] are what a target may have. Most come from the definition of `record`'s options, which also judges them.
//! - A [`Project`] is the file, read and checked: its [`Target`]s and budgets. `edit` changes it, and `source`
//!   keeps its bytes as the user left them.
//! - A [`Launch`] is a target as the commands that build and record it, and `history` finds what those saved.
//! - The [`Wizard`] turns answers into the next questions, for a terminal and a page alike. It offers the `programs`
//!   of a build system, and the user's [`processes`].

#![forbid(unsafe_code)]

mod budget;
mod edit;
mod error;
mod history;
mod keys;
mod launch;
pub mod processes;
mod programs;
mod project;
mod setting;
mod source;
mod target;
#[cfg(test)]
mod tests;
mod wizard;
pub mod words;

pub use edit::Change;
pub use error::{Mistake, ProjectError};
pub use history::PastProfile;
pub use keys::{Choice, Key, Keys, Kind};
pub use launch::Launch;
pub use project::{FILE_NAME, Project};
pub use target::Target;
pub use wizard::{Answers, Draft, Question, Questions, Step, Wizard};
