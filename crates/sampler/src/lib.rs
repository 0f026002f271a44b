//! Samples of live processes, and what this machine can do.
//!
//! A [`Sampler`] draws on up to three sources, which all feed one `recorder`:
//!
//! - `perf`: the kernel copies registers and stack into rings, and never stops the target.
//! - `trace`: a thread is stopped with ptrace while its stack is read. This serves stacks too deep for
//!   the copy, machines that deny perf events, and the `syscalls` event.
//! - `wall`: a blocked thread is read where it sleeps.
//!
//! Each process that is added is the root of a `family`, which has events and a tracer of its own.
//! The recorder keeps the processes and threads (`tasks`) and their executable mappings (`code`), unwinds,
//! and sums call paths by time (`tally`, `path_table`, `grid`) where the `switches` are on. `generated` names and leaves
//! the frames of JIT compilers' code.
//! [`machine`] finds out what is allowed here, and [`saved`] replays a `perf.data` file.

#![forbid(unsafe_code)]

mod attach;
mod code;
pub mod counters;
pub mod cpus;
mod cut;
mod error;
mod family;
mod generated;
mod grid;
mod live_memory;
pub mod machine;
mod path_table;
mod perf;
mod recorder;
mod sampler;
pub mod saved;
mod settings;
mod source;
mod switches;
mod tally;
mod tasks;
mod trace;
mod wall;

pub use code::{AddressMap, ModuleImage, Modules, find};
pub use error::SampleError;
pub use generated::dotnet::{AskedCode, Assemblies, present};
pub use generated::named::{announced_functions, variables};
pub use path_table::PathTable;
pub use recorder::Batch;
pub use sampler::{RootChange, Sampler, Target};
pub use settings::{Event, Mechanism, Settings};
pub use tally::Tally;
pub use tasks::{Table, facts};
pub use trace::x86_64::from_perf;
pub use vesper_kernel::perf::Rate;
