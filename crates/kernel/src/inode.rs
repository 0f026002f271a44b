use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A file, under any of its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inode(u64, u64);

impl Inode {
    pub fn of(metadata: &Metadata) -> Inode {
        Inode(metadata.dev(), metadata.ino())
    }

    pub fn at(path: impl AsRef<Path>) -> Option<Inode> {
        fs::metadata(path).ok().as_ref().map(Inode::of)
    }

    pub fn of_open(file: &File) -> Option<Inode> {
        file.metadata().ok().as_ref().map(Inode::of)
    }
}
