//! Named sessions, as a command sees them.
//!
//! [`start`] puts a monitor in the background, and [`run`] is one in the foreground. [`Session::find`] reaches
//! either, or a `vesper record`.

mod answers;
mod client;
mod error;
mod launch;
mod rehearsal;
mod requests;
mod start;
pub(crate) mod wire;

pub use answers::{
    Event, Level, Outcome, ProcessStatus, Saved, Started, State, Status, Target, ThreadStatus, Verdict,
};
pub use client::Session;
pub use error::SessionError;
pub use launch::Launched;
pub use requests::{Change, Plan, Sampling, Scope, Which};
pub use start::{run, start};
