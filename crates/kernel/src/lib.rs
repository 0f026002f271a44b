//! The Linux interfaces that Vesper uses, behind safe types. All of its `unsafe` code is here.
//!
//! - [`perf`]: events, their rings and their records.
//! - [`ptrace`], [`tracing_thread`], [`wait`] and [`memory`]: stopping a thread and reading it.
//! - [`proc`], [`accounts`], [`open_files`] and [`clock`]: what can be learnt of a process without stopping it.
//! - [`shared`], [`segment`] and [`peer`]: memory that a target maps too, and who is on a socket.
//! - [`launch`], [`signal`] and [`witness`]: starting a program, and passing signals on to it.
//! - [`daemon`] and [`users`]: a monitor in the background, and whose it is.
//! - [`bell`], [`endings`] and [`promptness`]: waking one of Vesper's threads, and having it run at once.
//! - [`rights`] and [`inode`]: opening files as a target would, and telling one from another.

#![allow(unsafe_code)]

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
compile_error!("Vesper supports Linux on x86-64 only");

pub mod accounts;
pub mod address_space;
pub mod allowance;
pub mod bell;
pub mod clock;
pub mod daemon;
pub mod descriptors;
pub mod endings;
pub mod inode;
pub mod launch;
pub mod memory;
pub mod open_files;
pub mod peer;
pub mod perf;
pub mod pidfd;
pub mod proc;
pub mod promptness;
pub mod ptrace;
pub mod rights;
pub mod segment;
pub mod shared;
pub mod signal;
pub mod tracing_thread;
pub mod users;
pub mod wait;
pub mod witness;

/// The id of a process or of a thread.
pub type Pid = u32;

fn check<T: From<i8> + PartialEq>(result: T) -> std::io::Result<T> {
    if result == T::from(-1) { Err(std::io::Error::last_os_error()) } else { Ok(result) }
}
