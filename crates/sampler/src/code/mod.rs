//! The code that processes have mapped.

mod address_map;
mod find;
mod loaded_files;
mod modules;

pub use address_map::{AddressMap, Region, Space};
pub use loaded_files::LoadedFiles;
pub use modules::{ModuleImage, Modules};
