//! What the fuzzers, and the tests of damaged input, do with their bytes. `docs/fuzzing.md` tells how to run them.
//!
//! Each body takes any bytes, asks all that can be asked of whatever they hold, and panics at a fault. Most return
//! whether the bytes were accepted, so that a test can tell that its damage does not stop at the first check.

#![forbid(unsafe_code)]

mod code;
mod damage;
mod faults;
mod files;
pub mod monitor;
pub mod protobuf;
mod rewriting;
mod text;
mod views;

pub use code::{assembly, jit, symbols};
pub use damage::damaged;
pub use faults::attempt;
pub use files::{file_of_updates, import, updates_of_file, vsp_file, vsp_updates};
pub use rewriting::rewriter;
pub use text::{classic, project, spec};
