//! `perf_event_open(2)`.

mod event;
mod record;
mod ring;

pub use event::{Counter, Output, PerfEvent, Rate, Request, Scope, Totals};
pub use record::{Record, STACK_COPY, Sample};
pub use ring::Ring;
