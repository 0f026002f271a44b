//! Finds the runtime's `pcHeader` and `moduledata`, with no help from symbols.

use std::sync::Arc;

use object::elf;

use super::u64_at;
use crate::header::find_note;
use crate::{Image, ImageAddress};

const GO_BUILD_ID: elf::NoteType = elf::NoteType(4);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Go118,
    Go120,
}

/// `pcHeader`. The offsets count from its own start.
pub(super) struct Header {
    pub version: Version,
    pub function_count: usize,
    pub text: u64,
    pub names: usize,
    pub units: usize,
    pub files: usize,
    pub pc_values: usize,
    pub functions: usize,
}

#[derive(Clone, Copy)]
pub(super) struct ModuleData {
    pub text: u64,
    pub function_data: u64,
}

impl Header {
    pub fn parse(bytes: &[u8]) -> Option<Header> {
        let version = match bytes.first_chunk()? {
            [0xf0, 0xff, 0xff, 0xff, 0, 0, 1, 8] => Version::Go118,
            [0xf1, 0xff, 0xff, 0xff, 0, 0, 1, 8] => Version::Go120,
            _ => return None,
        };
        let field =
            |index: usize| u64_at(bytes, 8 * index).map(|word| word as usize).filter(|&n| n < bytes.len());
        let header = Header {
            version,
            function_count: field(1)?,
            text: u64_at(bytes, 24)?,
            names: field(4)?,
            units: field(5)?,
            files: field(6)?,
            pc_values: field(7)?,
            functions: field(8)?,
        };
        [72, header.names, header.units, header.files, header.pc_values, header.functions]
            .is_sorted()
            .then_some(header)
    }
}

/// The table's address and bytes.
pub(super) fn find_table(image: &Image) -> Option<(u64, Arc<[u8]>)> {
    if let Some(section) = image.section(".gopclntab").or(image.section(".data.rel.ro.gopclntab")) {
        return Some((section.address, image.section_data(section).ok()?));
    }
    // The C linker merges the table of a position-independent cgo program into `.data.rel.ro`.
    let has_go_note = || {
        let mut notes = image.segments.iter().filter(|segment| segment.kind == elf::PT_NOTE);
        notes
            .any(|n| find_note(&image.source, (n.offset, n.file_size, n.align), b"Go", GO_BUILD_ID).is_some())
    };
    if image.section(".go.buildinfo").is_none() && !has_go_note() {
        return None;
    }
    data_segments(image).find_map(|(address, bytes)| {
        let start = aligned(address, &bytes).find(|&start| Header::parse(&bytes[start..]).is_some())?;
        Some((address + start as u64, bytes[start..].into()))
    })
}

/// `moduledata` starts with pointers to the table and to its parts. Their distances give it away, even
/// in an image read from a process, where the loader has moved them all.
pub(super) fn find_module_data(image: &Image, table: u64, header: &Header) -> Option<ModuleData> {
    const NAMES: usize = 1;
    const UNITS: usize = 4;
    const TEXT: usize = 22;
    let function_data = if header.version == Version::Go118 { 38 } else { 40 };
    let relocations = image.relative_relocations();
    data_segments(image).find_map(|(address, mut bytes)| {
        // lld leaves zeros where the loader will write.
        for &(place, value) in &relocations {
            let word =
                place.checked_sub(address).and_then(|at| bytes.get_mut(at as usize..)?.first_chunk_mut());
            if let Some(word) = word {
                *word = value.to_le_bytes();
            }
        }
        aligned(address, &bytes).find_map(|start| {
            let distance =
                |field: usize| Some(u64_at(&bytes, start + 8 * field)?.wrapping_sub(u64_at(&bytes, start)?));
            (distance(NAMES)? == header.names as u64 && distance(UNITS)? == header.units as u64)
                .then_some(())?;
            Some(ModuleData {
                text: table.wrapping_add(distance(TEXT)?),
                function_data: table.wrapping_add(distance(function_data)?),
            })
        })
    })
}

/// Last first, since that is where the writable data is.
fn data_segments(image: &Image) -> impl Iterator<Item = (u64, Vec<u8>)> {
    let data =
        image.segments.iter().rev().filter(|segment| segment.kind == elf::PT_LOAD && !segment.executable);
    data.map(|segment| (segment.address, image.read(ImageAddress(segment.address), usize::MAX)))
}

/// The offsets in a segment at which a word can start.
fn aligned(address: u64, bytes: &[u8]) -> impl Iterator<Item = usize> {
    ((address.wrapping_neg() % 8) as usize..bytes.len()).step_by(8)
}
