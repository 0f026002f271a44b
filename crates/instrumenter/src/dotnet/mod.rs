//! .NET programs, which get their probes from the runtime's profiling interface and need no copies.

mod variables;

pub use self::variables::{variables, why_not_loaded};
