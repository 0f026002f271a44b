//! The code that processes have mapped.

mod address_map;
pub mod find;
mod loaded_files;
mod module_image;
mod modules;

pub use address_map::{AddressMap, Region, Space};
pub use loaded_files::LoadedFiles;
pub use module_image::ModuleImage;
pub use modules::Modules;
