//! From instrumented processes to call paths with counts and times.
//!
//! A [`Collector`] answers the targets' requests for copies and for memory, and reads what they record.
//!
//! | Module | Its job |
//! |---|---|
//! | `copies` | Answers the auditor, on a thread of its own, since rewriting takes a while |
//! | `census` | Every process that has joined, and those that were launched, with probes or without |
//! | `modules` | The files that a process has loaded, and the function behind each key or sample |
//! | `harvest` | One process's shared memory: its threads, its nodes, their figures, and the estimates for untimed calls |
//! | `ticks` | The time stamp counter's rate, and the times of the kernel's timer interrupts |
//! | `ledger` | Call paths, and their figures by slice of time |
//! | `slicing` | When figures are read |
//! | `damage` | Signs that a target has written over its figures |
//! | `span_ring` | The latest calls of all processes, for `--timeline` |
//! | `hooked` | The [`HookCollector`], for processes that have hooks on the C library in place of probes |
//! | `shortfalls`, `losses` | What the profile lacks, and why |

#![forbid(unsafe_code)]

mod census;
mod collector;
mod copies;
mod damage;
mod error;
mod harvest;
mod hooked;
mod ledger;
mod losses;
mod modules;
mod settings;
mod shortfalls;
mod slicing;
mod span_ring;
mod ticks;

pub use collector::{Collector, Finished};
pub use error::CollectError;
pub use hooked::{HookCollector, HookSettings};
pub use settings::{Counter, Settings};
