//! Sampling with perf events.

mod collector;
mod rings;

pub use collector::Collector;
pub use rings::Rings;
