//! The pointers that a stripped image keeps to its symbols.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::header::string_at;
use crate::{Image, ImageError};

/// `.gnu_debuglink`: the name of the debug file, and the checksum of its bytes.
#[derive(Clone, Debug)]
pub struct DebugLink {
    pub name: PathBuf,
    pub crc: u32,
}

/// `.gnu_debugaltlink`: the file that `dwz` moved shared debug information to.
#[derive(Clone, Debug)]
pub struct AltLink {
    pub path: PathBuf,
    pub build_id: Vec<u8>,
}

impl Image {
    pub fn debug_link(&self) -> Option<DebugLink> {
        let (name, rest) = self.linked_path(".gnu_debuglink")?;
        Some(DebugLink { name, crc: u32::from_le_bytes(*rest.last_chunk()?) })
    }

    pub fn alt_link(&self) -> Option<AltLink> {
        self.linked_path(".gnu_debugaltlink").map(|(path, build_id)| AltLink { path, build_id })
    }

    /// The checksum that a [`DebugLink`] to this file holds.
    pub fn crc(&self) -> Result<u32, ImageError> {
        const STEP: u64 = 1 << 20;
        let mut hasher = crc32fast::Hasher::new();
        for offset in (0..self.source.size()).step_by(STEP as usize) {
            hasher.update(&self.source.read(offset, STEP.min(self.source.size() - offset))?);
        }
        Ok(hasher.finalize())
    }

    /// `.gnu_debugdata`: a small image whose symbol table names the functions that are not exported.
    pub fn mini_debug_info(&self) -> Result<Option<Image>, ImageError> {
        let Some(section) = self.section(".gnu_debugdata") else { return Ok(None) };
        let compressed = self.section_data(section)?;
        let mut bytes = Vec::new();
        lzma_rs::xz_decompress(&mut &compressed[..], &mut bytes)
            .map_err(|_| ImageError::Damaged("MiniDebugInfo"))?;
        Image::from_bytes(bytes).map(Some).map_err(|_| ImageError::Damaged("MiniDebugInfo"))
    }

    /// The path that a section starts with, and the bytes after it.
    fn linked_path(&self, section: &str) -> Option<(PathBuf, Vec<u8>)> {
        let bytes = self.section_data(self.section(section)?).ok()?;
        let path = Some(string_at(&bytes, 0)).filter(|path| !path.is_empty())?;
        Some((OsStr::from_bytes(path).into(), bytes[path.len() + 1..].to_vec()))
    }
}
