use std::fs::{File, Metadata};
use std::iter;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::{Arc, OnceLock};

use crate::ImageError;

/// Where an image's bytes come from. A file is never mapped: that would fault when a linker truncates it.
pub(crate) enum Source {
    File { file: File, stamp: (u64, u64), retained: OnceLock<Vec<Piece>> },
    Memory(Vec<u8>),
}

/// A copy of part of a file.
pub(crate) struct Piece {
    offset: u64,
    bytes: Vec<u8>,
}

impl Source {
    pub fn open(file: File) -> Result<Source, ImageError> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(ImageError::NotElf);
        }
        Ok(Source::File { file, stamp: stamp_of(&metadata), retained: OnceLock::new() })
    }

    pub fn stamp(&self) -> Option<(u64, u64)> {
        match self {
            Source::File { stamp, .. } => Some(*stamp),
            Source::Memory(_) => None,
        }
    }

    pub fn size(&self) -> u64 {
        match self {
            Source::File { stamp: (size, _), .. } => *size,
            Source::Memory(bytes) => bytes.len() as u64,
        }
    }

    pub fn read(&self, offset: u64, size: u64) -> Result<Vec<u8>, ImageError> {
        let mut bytes = vec![0; self.checked_size(offset, size)?];
        self.fill(offset, &mut bytes)?;
        Ok(bytes)
    }

    /// Spares large sections the copy that turning a `Vec` into an `Arc` makes.
    pub fn read_shared(&self, offset: u64, size: u64) -> Result<Arc<[u8]>, ImageError> {
        let mut bytes: Arc<[u8]> = iter::repeat_n(0, self.checked_size(offset, size)?).collect();
        self.fill(offset, Arc::make_mut(&mut bytes))?;
        Ok(bytes)
    }

    /// Copies these ranges to memory, so that they can be read whatever becomes of the file.
    pub fn retain(&self, ranges: impl Iterator<Item = Range<u64>>) -> Result<(), ImageError> {
        let Source::File { retained, .. } = self else { return Ok(()) };
        if retained.get().is_none() {
            let copy = |range: Range<u64>| {
                let offset = range.start.min(self.size());
                Ok(Piece { offset, bytes: self.read(offset, range.end.min(self.size()) - offset)? })
            };
            let pieces = ranges.map(copy).collect::<Result<_, ImageError>>()?;
            retained.get_or_init(|| pieces);
        }
        Ok(())
    }

    /// Sizes come from the file itself, so they are checked before anything is allocated.
    fn checked_size(&self, offset: u64, size: u64) -> Result<usize, ImageError> {
        match offset.checked_add(size) {
            Some(end) if end <= self.size() => Ok(size as usize),
            _ => Err(ImageError::Damaged("headers, which point past its end")),
        }
    }

    fn fill(&self, offset: u64, buffer: &mut [u8]) -> Result<(), ImageError> {
        match self {
            Source::Memory(bytes) => buffer.copy_from_slice(&bytes[offset as usize..][..buffer.len()]),
            Source::File { file, stamp, retained } => {
                let length = buffer.len();
                let mut pieces = retained.get().into_iter().flatten();
                if let Some(bytes) = pieces.find_map(|piece| piece.get(offset, length)) {
                    buffer.copy_from_slice(bytes);
                    return Ok(());
                }
                let outcome = file.read_exact_at(buffer, offset);
                // A write sets the time before it changes any byte, so a check after the read is enough.
                if stamp_of(&file.metadata()?) != *stamp {
                    return Err(ImageError::Changed);
                }
                outcome?;
            }
        }
        Ok(())
    }
}

impl Piece {
    fn get(&self, offset: u64, length: usize) -> Option<&[u8]> {
        self.bytes.get(offset.checked_sub(self.offset)? as usize..)?.get(..length)
    }
}

fn stamp_of(metadata: &Metadata) -> (u64, u64) {
    let seconds = u64::try_from(metadata.mtime()).unwrap_or(0);
    (metadata.len(), seconds.saturating_mul(1_000_000_000).saturating_add(metadata.mtime_nsec() as u64))
}
