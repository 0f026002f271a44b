//! Sampling with ptrace.
//!
//! The [`Tracer`] answers every stop, so that a traced thread does what it would have done untraced
//! (`repair`). Which threads are traced, and which stops are samples, is up to one of two policies:
//! [`DeepStacks`] beside perf events, or the [`Follower`] in their place.

mod base;
mod changes;
mod deep;
mod exits;
mod follower;
mod hands_off;
mod inject;
mod moment;
mod repair;
mod stop;
mod syscalls;
mod timers;
mod tracer;
pub mod x86_64;

pub use changes::Changes;
pub use deep::DeepStacks;
pub use follower::{Follower, Trigger};
pub use hands_off::objection;
pub use syscalls::SyscallCounter;
pub use timers::Timers;
pub use tracer::{Policy, Tracer};

/// The signal by which glibc, musl and Go make other threads change their user id or cancel. A program
/// cannot block, catch or wait for it through its C library, and their handlers drop one that is not theirs.
const LIBC_SIGNAL: i32 = 33;
