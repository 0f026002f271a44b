//! The PE file around the metadata.

use crate::cursor::Cursor;

const DEBUG_DIRECTORY: usize = 6;
const CLI_DIRECTORY: usize = 14;
const DEBUG_ENTRY_BYTES: usize = 28;

/// Whether a file that starts so is an assembly. Its first 1024 bytes are enough.
///
/// The machine field says nothing: ReadyToRun code for Linux has it XORed with 0x7B79.
pub fn is_assembly(bytes: &[u8]) -> bool {
    Headers::read(bytes).and_then(|headers| headers.directory(CLI_DIRECTORY)).is_some()
}

#[derive(Clone, Copy)]
pub(crate) struct Directory {
    pub rva: u32,
    pub size: u32,
}

impl Directory {
    fn read(bytes: &[u8], offset: usize) -> Option<Directory> {
        let mut cursor = Cursor::at(bytes, offset)?;
        Some(Directory { rva: cursor.u32()?, size: cursor.u32()? }).filter(|directory| directory.rva != 0)
    }
}

struct Headers<'a> {
    directories: &'a [u8],
    section_count: u16,
    sections: Cursor<'a>,
}

impl<'a> Headers<'a> {
    fn read(bytes: &'a [u8]) -> Option<Headers<'a>> {
        bytes.starts_with(b"MZ").then_some(())?;
        let header = bytes.get(Cursor::at(bytes, 0x3c)?.u32()? as usize..)?.strip_prefix(b"PE\0\0")?;
        let section_count = Cursor::at(header, 2)?.u16()?;
        let optional_size = Cursor::at(header, 16)?.u16()?;
        let mut rest = Cursor::at(header, 20)?;
        let optional = rest.take(optional_size.into())?;
        let directories = match Cursor(optional).u16()? {
            0x10b => optional.get(96..)?,
            0x20b => optional.get(112..)?,
            _ => return None,
        };
        Some(Headers { directories, section_count, sections: rest })
    }

    fn directory(&self, index: usize) -> Option<Directory> {
        Directory::read(self.directories, index * 8)
    }
}

struct Section {
    rva: u32,
    size: u32,
    offset: u32,
}

pub(crate) struct DebugEntry<'a> {
    pub stamp: [u8; 4],
    pub minor_version: u16,
    pub kind: u32,
    pub data: &'a [u8],
}

pub(crate) struct Pe {
    pub bytes: Vec<u8>,
    sections: Vec<Section>,
    cli: Directory,
    debug: Option<Directory>,
}

impl Pe {
    pub fn read(bytes: Vec<u8>) -> Option<Pe> {
        let mut headers = Headers::read(&bytes)?;
        let (cli, debug) = (headers.directory(CLI_DIRECTORY)?, headers.directory(DEBUG_DIRECTORY));
        let sections = (0..headers.section_count).map(|_| {
            let mut fields = Cursor::at(headers.sections.take(40)?, 12)?;
            Some(Section { rva: fields.u32()?, size: fields.u32()?, offset: fields.u32()? })
        });
        let sections = sections.collect::<Option<_>>()?;
        Some(Pe { bytes, sections, cli, debug })
    }

    /// From the address to the end of its section, as offsets in the file.
    pub fn range_at(&self, rva: u32) -> Option<std::ops::Range<usize>> {
        self.sections.iter().find_map(|section| {
            let within = rva.checked_sub(section.rva).filter(|&within| within < section.size)?;
            let start = section.offset as usize;
            Some(start + within as usize..(start + section.size as usize).min(self.bytes.len()))
        })
    }

    pub fn at_rva(&self, rva: u32) -> Option<&[u8]> {
        self.bytes.get(self.range_at(rva)?)
    }

    pub fn rva_of_file_offset(&self, offset: u64) -> Option<u32> {
        let offset = u32::try_from(offset).ok()?;
        self.sections.iter().find_map(|section| {
            let within = offset.checked_sub(section.offset).filter(|&within| within < section.size)?;
            section.rva.checked_add(within)
        })
    }

    pub fn metadata(&self) -> Option<Directory> {
        Directory::read(self.at_rva(self.cli.rva)?, 8)
    }

    pub fn native_header(&self) -> Option<Directory> {
        Directory::read(self.at_rva(self.cli.rva)?, 64)
    }

    pub fn debug_entries(&self) -> impl Iterator<Item = DebugEntry<'_>> {
        let table = self.debug.and_then(|debug| self.at_rva(debug.rva)?.get(..debug.size as usize));
        table.unwrap_or_default().chunks_exact(DEBUG_ENTRY_BYTES).filter_map(|entry| {
            let mut fields = Cursor::at(entry, 4)?;
            let (stamp, _major_version, minor_version) = (fields.array()?, fields.u16()?, fields.u16()?);
            let (kind, size, _rva, offset) = (fields.u32()?, fields.u32()?, fields.u32()?, fields.u32()?);
            let data = Cursor::at(&self.bytes, offset as usize)?.take(size as usize)?;
            Some(DebugEntry { stamp, minor_version, kind, data })
        })
    }
}
