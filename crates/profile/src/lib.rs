//! The data model and the `.vsp` format.
//!
//! A [`Profile`] is call paths that carry named metrics, by thread and by slice of time:
//!
//! - [`Run`] says what was measured, and [`Quality`] how far to trust it.
//! - [`Process`] and [`Thread`] say who ran.
//! - A [`PathNode`] is a [`Location`] in a [`Module`] under its caller's node.
//! - A [`Slice`] holds the values that paths gained during one stretch of time.
//! - In a memory profile, [`Heap`] has the classes of what was allocated, and the heap's size over time.
//! - In an instrumented one, [`SingleCalls`] has the lengths of calls, the slowest, and the timeline.
//! - In a profile of contention the classes are locks, and a [`LockWait`] is one long wait.
//! - A [`Mark`] names a moment, and may end the slices there.
//! - [`Symbols`] turns locations into functions, files and lines.
//!
//! Every id is an index into the table of that name. A profile grows by [`Update`]s, and a file is a
//! series of them: [`Writer`] appends, [`save`] writes a whole profile, and [`open`] reads one.

#![forbid(unsafe_code)]

mod code;
mod dotnet;
mod file;
mod generated;
mod heap;
mod locks;
mod managed;
mod mark;
mod part;
mod process;
mod profile;
mod quality;
mod reruns;
mod run;
mod single_calls;
mod slice;
mod symbols;
pub mod tool;
mod update;
mod wait;

pub use code::{Location, LocationKind, Marker, Module, ModuleKind, PathNode, SymbolSource, hex};
pub use dotnet::is_dotnet_system;
pub use file::{
    Damage, FORMAT_VERSION, Opened, ReadError, Replacement, Writer, holds_other_data, looks_like_profile,
    open, read, save, write,
};
pub use generated::{GeneratedFunction, GeneratedFunctions};
pub use heap::{Class, ClassKind, Deaths, Generation, Heap, HeapMetric, HeapSize};
pub use locks::{LockMetric, LockWait};
pub use managed::ManagedAddress;
pub use mark::{Mark, Usage};
pub use part::Seam;
pub use process::{Process, Thread};
pub use profile::Profile;
pub use quality::{CutStacks, Notice, NoticeKind, ProbedModule, Quality, Unprobed};
pub use run::{Instrumentation, Method, Metric, ProbeSelection, Run, Sampling, Timing, Unit};
pub use single_calls::{CallLengths, CallSpan, KeptCall, KeptRow, SingleCalls};
pub use slice::{Column, Extremes, Slice};
pub use symbols::{Frame, Function, Site, Symbols};
pub use update::{Inconsistency, Update};
pub use wait::Wait;
