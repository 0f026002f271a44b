//! `libvesper.so`: the probes that instrumented files call, and the control API.
//!
//! A module's first initialiser calls `vesper_attach_module`, which fills the module's slots. While the process is
//! in a session, each thread that is switched on sums its calls in a tree of its own, in memory that the monitor reads.
//!
//! | Module | Job |
//! |---|---|
//! | `exports`, `api`, `classic` | What the library exports, and the control API under its two sets of names |
//! | `module`, `loaded` | Giving a module its probes, and telling the monitor of it |
//! | `environment`, `doorbell`, `seccomp`, `session`, `area` | Finding a session, hearing of a later one, and joining it |
//! | `x86_64` | The probes. They handle a short interval on a known path, and leave all else to `slow` |
//! | `switches`, `stretches`, `inserted` | A thread is switched on or off, and calls of the API that the rewriter put in |
//! | `open_calls`, `unwind` | The calls that are open when a thread is switched on |
//! | `thread`, `tree` | A thread's place and its nodes |
//! | `calls` | Opening and closing calls, also after a `longjmp`, an exception or a switch of stacks |
//! | `parked`, `path` | The calls of a stack that is not running, and carrying calls to another tree |
//! | `overflow` | Calls that find no room in the tree |
//! | `callers` | Who made a call: copied code, a signal, the start of a thread or a fiber |
//! | `clocks`, `spent`, `counters` | Time off the core and in the kernel, and `--counter` |
//! | `demotion` | Ceasing to time a path, under `--timing adaptive` |
//! | `single_calls` | The lengths of calls, `--slowest` and `--timeline` |
//! | `calibration` | The probes' own cost |
//! | `clr` | .NET's profiler: the same calls and trees for managed code |
//! | `hooked`, `heap`, `locks` | What hooks on the C library share, and those of `--method memory` and `contention` |
//! | `backtrace`, `locking` | Wrappers, put in by `got`, that keep the copies out of backtraces and the area out of `mlockall` |
//!
//! All that a probe reaches is free of locks and allocation, and may be entered again by a signal handler
//! at any instruction. Such a race may misplace some time, but never loses a count or leaves a bad pointer.

#![no_std]
#![allow(unsafe_code)]

mod api;
mod area;
mod backtrace;
mod calibration;
mod callers;
mod calls;
mod classic;
mod clocks;
mod clr;
mod counters;
mod demotion;
mod doorbell;
mod environment;
mod exports;
mod got;
mod heap;
mod hooked;
mod inserted;
mod kernel;
mod loaded;
mod locking;
mod locks;
mod module;
mod objects;
mod open_calls;
mod overflow;
mod parked;
mod path;
mod seccomp;
mod session;
mod single_calls;
mod slow;
mod spent;
mod stretches;
mod switches;
mod thread;
mod tree;
mod unwind;
mod x86_64;
