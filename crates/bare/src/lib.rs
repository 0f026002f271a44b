//! What code inside a target needs in place of the C library, whose state is the target's and whose
//! routines touch registers that a probe must keep.
//!
//! - [`system`]: raw system calls, which leave `errno` alone.
//! - [`Monitor`]: asking the monitor.
//!
//! Under `cfg(freestanding)`, which the `embedded` crate sets, it also supplies what `core` expects.

#![no_std]
#![allow(unsafe_code)]

#[cfg(freestanding)]
mod freestanding;
mod monitor;
pub mod system;

pub use monitor::{Monitor, Reply};
