//! What the parts that are built apart must agree on.
//!
//! - [`probes`]: how an instrumented file calls the runtime.
//! - [`area`] and [`annex`]: the memory that a process records in.
//! - [`tallies`] and [`locks`]: the memory that its hooks record in.
//! - [`switch`], [`board`] and [`doorbell`]: the on/off rule, a session's switches, and a process's gate.
//! - [`api`]: the numbers of the control API.
//! - [`message`]: what the runtime and the auditor say to the monitor.
//! - [`dotnet`] and [`il`]: the keys of .NET methods, and which of those are small.

#![no_std]
#![allow(unsafe_code)]

pub mod annex;
pub mod api;
pub mod area;
pub mod board;
pub mod doorbell;
pub mod dotnet;
pub mod il;
pub mod locks;
pub mod message;
pub mod objects;
mod plain;
pub mod probes;
pub mod switch;
pub mod tallies;
mod word;

pub use plain::Plain;
