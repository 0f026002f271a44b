//! The code that processes have mapped.

mod address_map;
pub mod find;
mod loaded_files;
mod module_image;
mod modules;
mod space;

pub use address_map::{AddressMap, Region};
pub use loaded_files::LoadedFiles;
pub use module_image::ModuleImage;
pub use modules::{FileStamp, Modules, stamp};
pub use space::Space;
