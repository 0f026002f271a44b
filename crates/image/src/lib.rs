//! An ELF module: its segments, address kinds, unwind tables and debug files.
//!
//! An [`Image`] is one build of a program or library. It reads its file piece by piece, on demand, and
//! fails rather than mix in the bytes of a later build. It gives:
//!
//! - the way from a [`FileOffset`] to an [`ImageAddress`], and the bytes there;
//! - [`UnwindTables`], which hold an [`UnwindRow`] for each instruction, and the [`GoTable`] of a Go program;
//! - [`Section`]s, decompressed, [`SymbolTable`]s, and the [`GotSlot`]s that calls to other modules go through;
//! - its [`DebugLink`], [`AltLink`] and MiniDebugInfo, which lead to symbols that were stripped from it.

#![forbid(unsafe_code)]

mod address;
mod debug_link;
mod dynamic;
mod error;
mod go;
mod header;
mod image;
mod section;
mod segment;
mod source;
mod symbol_table;
#[cfg(test)]
mod tests;
mod tooling;
mod unwind_row;
mod unwind_tables;
mod xz;

pub use address::{FileOffset, ImageAddress, MappedAddress};
pub use debug_link::{AltLink, DebugLink};
pub use dynamic::{GotSlot, GotTarget};
pub use error::ImageError;
pub use go::{GoFrame, GoPosition, GoTable};
pub use image::Image;
pub use section::Section;
pub use symbol_table::{Binding, Symbol, SymbolKind, SymbolTable};
pub use tooling::is_sanitizer_library;
pub use unwind_row::{CfaRule, RegisterRule, UnwindRow};
pub use unwind_tables::UnwindTables;
