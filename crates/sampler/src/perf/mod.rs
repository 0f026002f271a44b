//! Sampling with perf events.

mod collector;
mod events;
mod holes;
mod lookout;
mod reader;
mod rings;

pub use collector::Collector;
pub use rings::Rings;
