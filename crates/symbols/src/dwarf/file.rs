use std::cell::OnceCell;
use std::sync::Arc;

use gimli::{DebugInfoOffset, Dwarf, LittleEndian, SectionId, UnitHeader};
use vesper_image::{Image, ImageError};

use super::Reader;
use super::unit::{Unit, UnitView};

/// The units of one file, each parsed on first use.
pub(super) struct DwarfFile {
    pub dwarf: Arc<Dwarf<Reader>>,
    /// The file that `dwz` moved shared entries to.
    pub alt: Option<Box<DwarfFile>>,
    /// The list of units broke off.
    pub is_damaged: bool,
    offsets: Vec<usize>,
    units: Vec<OnceCell<Option<Box<Unit>>>>,
}

impl DwarfFile {
    pub fn new(dwarf: Arc<Dwarf<Reader>>) -> DwarfFile {
        let (mut headers, mut offsets) = (dwarf.units(), Vec::new());
        let is_damaged = loop {
            match headers.next() {
                Ok(Some(header)) => offsets.push(header.offset().0),
                end => break end.is_err(),
            }
        };
        DwarfFile {
            alt: dwarf.sup.clone().map(|alt| Box::new(DwarfFile::new(alt))),
            units: offsets.iter().map(|_| OnceCell::new()).collect(),
            dwarf,
            is_damaged,
            offsets,
        }
    }

    pub fn unit_count(&self) -> usize {
        self.offsets.len()
    }

    /// The unit that holds this offset of `.debug_info`.
    pub fn index_of(&self, offset: usize) -> Option<usize> {
        self.offsets.partition_point(|&start| start <= offset).checked_sub(1)
    }

    pub fn header(&self, index: usize) -> Option<UnitHeader<Reader>> {
        self.dwarf.unit_header(DebugInfoOffset(self.offsets[index])).ok()
    }

    /// For one look: the result is not kept.
    pub fn parse(&self, index: usize) -> Option<gimli::Unit<Reader>> {
        self.dwarf.unit(self.header(index)?).ok()
    }

    pub fn unit(&self, index: usize) -> Option<UnitView<'_>> {
        self.unit_with(index, || self.parse(index).map(Unit::new))
    }

    /// As `unit`, with the caller's own way to parse it, should this be its first use.
    pub fn unit_with(&self, index: usize, parse: impl FnOnce() -> Option<Unit>) -> Option<UnitView<'_>> {
        let unit = self.units[index].get_or_init(|| parse().map(Box::new));
        Some(UnitView { file: self, unit: unit.as_ref()? })
    }
}

/// Sections that say nothing of functions and lines come out empty. Location lists alone can be a third of a file.
pub(super) fn read_sections(image: &Image, split: bool) -> Result<Dwarf<Reader>, ImageError> {
    use SectionId::*;
    Dwarf::load(|id| {
        let needed = matches!(
            id,
            DebugAbbrev
                | DebugAddr
                | DebugAranges
                | DebugInfo
                | DebugLine
                | DebugLineStr
                | DebugRanges
                | DebugRngLists
                | DebugStr
                | DebugStrOffsets
        );
        let name = if split { id.dwo_name() } else { Some(id.name()) };
        read_section(image, name.filter(|_| needed))
    })
}

/// Empty where there is no such section.
pub(super) fn read_section(image: &Image, name: Option<&str>) -> Result<Reader, ImageError> {
    let bytes = name.and_then(|name| image.section(name)).map(|section| image.section_data(section));
    Ok(Reader::new(bytes.transpose()?.unwrap_or_default(), LittleEndian))
}
