//! Other tools' formats, in and out.
//!
//! - [`export`] writes the stacks of a selection. Each format has a file, and all draw on one `Subject`.
//! - [`import`] makes a profile. `perf.data` is replayed by the sampler; the formats that carry their own names
//!   go through a `Builder`.
//! - `pprof` has that format's messages, and `folded` its rules for names, for both directions.

#![forbid(unsafe_code)]

pub mod export;
mod folded;
pub mod import;
mod interner;
mod pprof;
