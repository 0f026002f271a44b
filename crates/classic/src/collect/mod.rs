//! `VSPerfCmd` and `VSPerfMon`: a line → operations on a session.

mod arguments;
mod counters;
mod event;
mod flags;
mod operations;
mod plan;
mod status;
#[cfg(test)]
mod tests;
mod timer;
mod win_counter;

pub use counters::{Listed, list_counters};
pub use flags::{CMD, Key, MON};
pub use operations::{Operation, operations};
pub use plan::monitor_plan;
pub use status::describe;

use vesper_monitor::session::SessionError;

use crate::{LineError, Numbered};

pub const NO_COUNTERS: u16 = 1478;

/// Why a line cannot be carried out. Nothing has been done yet.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error(transparent)]
    Line(#[from] LineError),
    #[error(transparent)]
    Session(#[from] SessionError),
    #[error(transparent)]
    Numbered(#[from] Numbered),
}

fn combination(sentence: impl ToString) -> CheckError {
    LineError::Combination(sentence.to_string()).into()
}
