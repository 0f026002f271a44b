//! Instrumented files on disk: which modules, the cache, backup and undo.
//!
//! A [`Provider`] serves one recording, and answers each program and library with a copy or a reason.
//! [`on_disk`] rewrites the files that the user names.
//!
//! | Module | Its job |
//! |---|---|
//! | `role` | Which processes are targets |
//! | `command`, `libraries` | What a command will load, found before it runs |
//! | `original`, `module_name` | A file to instrument, and whether `--module` names it |
//! | `selection`, `checklist` | Which functions get probes, and which of the user's names matched nothing |
//! | `insertion` | Calls of the control API to put into functions |
//! | `copier`, `cache` | The copies |
//! | `trusted_folder`, `install` | Where the runtime and the auditor may be loaded from |
//! | `environment` | The variables that make a program ask for copies |
//! | `preload` | The libraries that put hooks into a program |
//! | [`dotnet`] | The same choices for .NET programs |

#![forbid(unsafe_code)]

mod cache;
mod checklist;
mod command;
mod copier;
mod digest;
pub mod dotnet;
mod environment;
mod error;
mod insertion;
mod install;
mod libraries;
mod module_name;
pub mod on_disk;
mod original;
mod preload;
mod provider;
mod role;
mod selection;
mod trusted_folder;

pub use cache::cached_runtime;
pub use environment::{environment, prepare_auditor};
pub use error::InstrumentError;
pub use insertion::{Insertion, Position, Side};
pub use preload::Preload;
pub use provider::{Decision, Provider, why_unsuitable};
pub use role::{Launched, Role};
pub use selection::Selection;
