use std::io::Read;

use flate2::read::DeflateDecoder;

use crate::Error;
use crate::cursor::Cursor;
use crate::metadata::schema::*;
use crate::metadata::{Layout, Metadata, SIGNATURE, row_of, token};
use crate::pe::DebugEntry;

const CODE_VIEW: u32 = 2;
const EMBEDDED_PDB: u32 = 17;
/// Tells the entry of a Portable PDB from that of a Windows one, which ReadyToRun images list as well.
const PORTABLE_VERSION: u16 = 0x504d;
const MAX_EMBEDDED_BYTES: u32 = 256 << 20;
const MAX_PATH_BYTES: usize = 1 << 16;

/// Equal in an assembly and its PDB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PdbId {
    pub guid: [u8; 16],
    pub stamp: [u8; 4],
}

pub struct PdbReference<'a> {
    pub id: PdbId,
    /// Where the compiler wrote it, which may have been on Windows.
    pub path: &'a str,
}

impl<'a> PdbReference<'a> {
    pub(crate) fn read(entry: DebugEntry<'a>) -> Option<PdbReference<'a>> {
        (entry.kind == CODE_VIEW && entry.minor_version == PORTABLE_VERSION).then_some(())?;
        let mut data = Cursor(entry.data.strip_prefix(b"RSDS")?);
        let (guid, _age, path) = (data.array()?, data.u32()?, data.text()?);
        Some(PdbReference { id: PdbId { guid, stamp: entry.stamp }, path })
    }

    pub fn file_name(&self) -> &'a str {
        self.path.rsplit(['/', '\\']).next().unwrap_or(self.path)
    }
}

/// The statement that starts at an IL offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub il_offset: u32,
    /// For [`Pdb::document`].
    pub document: u32,
    /// `None` for code that the compiler added.
    pub line: Option<u32>,
}

/// A Portable PDB.
pub struct Pdb {
    bytes: Vec<u8>,
    layout: Layout,
    id: PdbId,
}

impl Pdb {
    pub fn parse(bytes: Vec<u8>) -> Result<Pdb, Error> {
        if !bytes.starts_with(SIGNATURE) {
            return Err(Error::NotAPortablePdb);
        }
        let layout = Layout::read(&bytes, 0..bytes.len()).ok_or(Error::Damaged)?;
        let mut stream = Cursor(&bytes[layout.pdb.clone()]);
        let (guid, stamp) = stream.array().zip(stream.array()).ok_or(Error::NotAPortablePdb)?;
        Ok(Pdb { bytes, layout, id: PdbId { guid, stamp } })
    }

    pub(crate) fn embedded(entry: DebugEntry<'_>) -> Option<Result<Pdb, Error>> {
        let inflate = || {
            let mut data = Cursor(entry.data.strip_prefix(b"MPDB")?);
            let size = data.u32()?;
            if size > MAX_EMBEDDED_BYTES {
                return Some(Err(Error::TooLarge));
            }
            let mut bytes = Vec::new();
            DeflateDecoder::new(data.0).take(size.into()).read_to_end(&mut bytes).ok()?;
            Some(Pdb::parse(bytes))
        };
        (entry.kind == EMBEDDED_PDB).then(|| inflate().unwrap_or(Err(Error::Damaged)))
    }

    pub fn id(&self) -> PdbId {
        self.id
    }

    /// A method's sequence points, by rising offset.
    pub fn lines(&self, method: u32) -> Vec<SourceLine> {
        self.read_lines(token(METHOD_DEBUG_INFORMATION, row_of(method))).unwrap_or_default()
    }

    fn read_lines(&self, row: u32) -> Option<Vec<SourceLine>> {
        let mut points = Cursor(self.metadata().blob(DEBUG_SEQUENCE_POINTS, row)?);
        let _local_signature = points.compressed()?;
        let mut document = match self.metadata().number(DEBUG_DOCUMENT, row)? {
            0 => points.compressed()?,
            only => only,
        };

        let (mut lines, mut il_offset, mut last_line) = (Vec::new(), 0u32, None::<u32>);
        while !points.0.is_empty() {
            let advance = points.compressed()?;
            if advance == 0 && !lines.is_empty() {
                document = points.compressed()?;
                continue;
            }
            il_offset = il_offset.checked_add(advance)?;
            let height = points.compressed()?;
            // Signed where the height is not 0, but as long as the unsigned form.
            let width = points.compressed()?;
            let is_hidden = (height, width) == (0, 0);
            if !is_hidden {
                last_line = Some(match last_line {
                    None => points.compressed()?,
                    Some(last) => last.checked_add_signed(points.compressed_signed()?)?,
                });
                let _column = points.compressed()?;
            }
            lines.push(SourceLine { il_offset, document, line: last_line.filter(|_| !is_hidden) });
        }
        Some(lines)
    }

    /// The path of a source file.
    pub fn document(&self, document: u32) -> Option<String> {
        let metadata = self.metadata();
        let mut name = Cursor(metadata.blob(DOCUMENT_NAME, token(DOCUMENT, row_of(document)))?);
        let separator = name.u8()?;
        let mut path = metadata.blob_at(name.compressed()?)?.to_vec();
        while !name.0.is_empty() {
            path.extend(Some(separator).filter(|&separator| separator != 0));
            path.extend(metadata.blob_at(name.compressed()?)?);
            (path.len() <= MAX_PATH_BYTES).then_some(())?;
        }
        Some(String::from_utf8_lossy(&path).into_owned())
    }

    fn metadata(&self) -> Metadata<'_> {
        Metadata { file: &self.bytes, layout: &self.layout }
    }
}
