//! Debug files from the servers that the user names in `DEBUGINFOD_URLS`. Without that, nothing here runs.
//!
//! [`Downloads`] fetches on a thread of its own, so that asking never waits. `settings` are the variables that all
//! debuginfod clients read, and `client` speaks to the servers and keeps the cache that those clients share.

#![forbid(unsafe_code)]

mod client;
mod downloads;
mod settings;

pub use downloads::Downloads;
