//! The auditor in real processes, against a mock monitor that can be made to give awkward answers.
//!
//! Each test holds a run against the same command with no auditor. A line such as `program: copy` says which
//! file a module runs from; every other line must be the same in both.

mod bench;
mod copies;
mod libraries;
mod mock;
mod programs;
