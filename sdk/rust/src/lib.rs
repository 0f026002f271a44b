//! Vesper's control API: switch recording on and off, set marks, and give names.
//!
//! ```no_run
//! # fn import_orders() {}
//! let recording = vesper::started(vesper::Thread::CURRENT);
//! import_orders();
//! drop(recording);
//! ```
//!
//! Run that with `vesper record --paused`, under any method. With no session each call does nothing and returns
//! [`Status::NoSession`]. Nothing is linked: Vesper's runtime is looked for at the first call, so the program
//! builds and runs where Vesper is not installed.
//!
//! The session, each process and each thread has a switch. A thread is recorded when the narrowest switch that
//! is set is on, and none of its three levels is suspended. A change has taken effect when its call returns.

// The functions are `#[inline(always)]` so that an instrumented program has no rows for them.

#![warn(missing_docs)]

mod guard;
mod level;
mod places;
mod runtime;
mod status;

pub use guard::{Guard, started, suspended};
pub use level::{Level, Process, Session, Thread};
pub use status::Status;

/// In bytes. A longer text is cut.
pub const LONGEST_MARK_TEXT: usize = 1023;
/// In bytes. A longer name is cut.
pub const LONGEST_NAME: usize = 127;

/// Switches a level on. Whatever is switched off beneath it stays off.
///
/// For a process or a thread, a start that follows [`stop`] only undoes that stop.
#[inline(always)]
pub fn start(level: impl Level) -> Status {
    runtime::START.switch(level)
}

/// Switches a level off, and with it all that is switched on beneath it.
#[inline(always)]
pub fn stop(level: impl Level) -> Status {
    runtime::STOP.switch(level)
}

/// Keeps a level out of the recording whatever the switches say, until it is resumed. Suspends nest.
#[inline(always)]
pub fn suspend(level: impl Level) -> Status {
    runtime::SUSPEND.switch(level)
}

/// Undoes one [`suspend`] of that level. With none in force it does nothing.
#[inline(always)]
pub fn resume(level: impl Level) -> Status {
    runtime::RESUME.switch(level)
}

/// Sets a mark and cuts the whole profile there, for `vesper report --from mark:ID`.
///
/// The id is above zero, and the text may be empty. The call waits for Vesper's answer.
#[inline(always)]
pub fn mark(id: i32, text: &str) -> Status {
    runtime::mark(id, text)
}

/// Sets a mark at a moment that [`now_ns`] gave. It does not cut the profile.
#[inline(always)]
pub fn mark_at(monotonic_ns: i64, id: i32, text: &str) -> Status {
    runtime::mark_at(monotonic_ns, id, text)
}

/// Names the run, a process or a thread in reports and their filters. Each can be named once.
#[inline(always)]
pub fn name(level: impl Level, name: &str) -> Status {
    runtime::name(level, name)
}

/// Whether the calling thread is being recorded. `None` with no session.
#[inline(always)]
pub fn is_recording() -> Option<bool> {
    runtime::is_recording()
}

/// The time of `CLOCK_MONOTONIC`, for [`mark_at`].
#[inline(always)]
pub fn now_ns() -> i64 {
    runtime::now_ns()
}
