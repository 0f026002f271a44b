//! From an address to its function, inlined frames, file and line.
//!
//! A [`Symbolizer`] describes the locations of a profile while it is recorded, and [`improve`] applies
//! symbols that were found later. [`FunctionNames`] names functions before any run. All ask a
//! `module::ModuleSymbols`, which joins what these know:
//!
//! | Module | Gives |
//! |---|---|
//! | `search` | The separate debug file, and the check that it is of the same build |
//! | `dwarf` | Inlined frames, files and lines, also from `.dwo`, `.dwp` and `dwz` files |
//! | `go` | The same, from the table of Go's runtime |
//! | `function_table` | Names from symbol tables; `aliases` picks one, and `demangle` spells it |
//! | `plt` | The names of stubs |
//! | `boundaries` | The functions of a stripped program |
//! | `x86` | Disassembly, and what can be learnt only by reading code |
//!
//! For a .NET assembly, `managed` answers instead.
//!
//! The answer is a `description::Description`, which `catalog` turns into the profile's tables.

#![forbid(unsafe_code)]

mod aliases;
mod boundaries;
mod catalog;
mod demangle;
mod description;
mod dwarf;
mod function_table;
mod go;
mod improve;
mod managed;
mod module;
mod names;
mod package;
mod plt;
mod problem;
mod range_map;
mod search;
mod sources;
mod symbolizer;
#[cfg(test)]
mod tests;
mod x86;

pub use demangle::demangle;
pub use improve::{ModuleReport, Verdict, improve, improve_opened};
pub use names::FunctionNames;
pub use package::{is_framework, is_nuget_package};
pub use search::{Attempt, Places};
pub use symbolizer::{ModuleOutcome, Symbolizer};
