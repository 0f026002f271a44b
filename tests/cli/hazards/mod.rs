//! The cases of docs/hazards.md that belong to no one feature.

mod formats;
mod hooks;
mod page;
mod probes;
