//! A .NET assembly: its methods, their names as C# spells them, and their lines. No I/O.
//!
//! - [`Assembly`] answers by metadata token. It rests on `pe` and on `metadata`, the tables of ECMA-335.
//! - `names` undoes what the compiler did to the names in the source.
//! - [`Pdb`] is a Portable PDB: IL offset → file and line.
//! - [`ReadyToRun`] is an assembly's precompiled code, and [`IlMap`] leads from any machine code back to IL.

#![forbid(unsafe_code)]

mod assembly;
mod cursor;
mod error;
mod il_map;
mod metadata;
mod names;
mod pdb;
mod pe;
mod ready_to_run;
mod references;

pub use assembly::Assembly;
pub use error::Error;
pub use il_map::{IlMap, IlMapFormat};
pub use names::array_of;
pub use pdb::{Pdb, PdbId, PdbReference, SourceLine};
pub use pe::is_assembly;
pub use ready_to_run::{Precompiled, ReadyToRun, RuntimeFunction};
pub use references::{Reference, References};
