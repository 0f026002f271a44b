//! One recording: launches or attaches, and writes the profile.
//!
//! [`record`] runs two threads. One (`watch`) drives the sampler and passes signals on (`relay`); it must
//! never be slow, since the rings fill and stopped threads wait on it. The other (`store`) reads symbols
//! and appends to the file that `output` named.

#![forbid(unsafe_code)]

mod error;
mod output;
mod record;
mod relay;
mod store;
mod watch;

pub use error::RecordError;
pub use record::{Progress, Recorded, Request, Subject, record};
