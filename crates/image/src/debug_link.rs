//! The pointers that a stripped image keeps to its symbols.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use gimli::{EndianSlice, LittleEndian, Reader as _};

use crate::header::string_at;
use crate::{Image, ImageError, xz};

const LARGEST_MINI_DEBUG_INFO: u64 = 256 << 20;

/// `.gnu_debuglink`: the name of the debug file, and the checksum of its bytes.
#[derive(Clone, Debug)]
pub struct DebugLink {
    pub name: PathBuf,
    pub crc: u32,
}

/// `.gnu_debugaltlink`, or `.debug_sup` of DWARF 5: the file that `dwz` moved shared debug information to.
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
        let gnu = self.linked_path(".gnu_debugaltlink").map(|(path, build_id)| AltLink { path, build_id });
        gnu.or_else(|| self.supplement(false))
    }

    /// `.debug_sup`, if this is the shared file or else one that needs it. A checksum stands in for the build id.
    pub(crate) fn supplement(&self, is_shared: bool) -> Option<AltLink> {
        let bytes = self.section_data(self.section(".debug_sup")?).ok()?;
        let rest = bytes.strip_prefix(&[5, 0, is_shared.into()])?;
        let path = string_at(rest, 0);
        let mut rest = EndianSlice::new(rest.get(path.len() + 1..)?, LittleEndian);
        let length = rest.read_uleb128().ok()?;
        let build_id = rest.slice().get(..length as usize)?.to_vec();
        Some(AltLink { path: OsStr::from_bytes(path).into(), build_id })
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
        if xz::unpacked_size(&compressed).ok_or(ImageError::Damaged("MiniDebugInfo"))?
            > LARGEST_MINI_DEBUG_INFO
        {
            return Err(ImageError::Limit("256 MiB for MiniDebugInfo, unpacked"));
        }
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
