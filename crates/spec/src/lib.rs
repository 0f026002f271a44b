//! Function specs, such as `Shop::*`, and matching them.
//!
//! - [`Spec`] is what a user types to choose functions.
//! - [`Outline`] is a demangled name without its return type, generics and parameters.
//! - [`wildcard_matches`] and [`near_names`] serve the names of processes and threads too.

#![forbid(unsafe_code)]

mod managed;
mod near;
mod outline;
mod spec;
mod wildcard;

pub use near::near_names;
pub use outline::{Outline, without_clone_suffix};
pub use spec::{EmptySpec, Spec};
pub use wildcard::wildcard_matches;
