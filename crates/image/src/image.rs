use std::fmt;
use std::fs::File;
use std::sync::{Arc, OnceLock};

use object::{LittleEndian as LE, elf};

use crate::header::{find_note, read_file_header};
use crate::segment::Segment;
use crate::source::Source;
use crate::{FileOffset, GoTable, ImageAddress, ImageError, Section, UnwindTables};

/// More code than this is not worth its memory: it serves only for disassembly.
const MOST_RETAINED_CODE: u64 = 16 << 20;

/// One build of an ELF program, library or debug file.
pub struct Image {
    pub(crate) source: Arc<Source>,
    pub(crate) segments: Vec<Segment>,
    sections: Vec<Section>,
    build_id: Vec<u8>,
    entry: ImageAddress,
    unwind_tables: OnceLock<UnwindTables>,
    go_table: OnceLock<Option<GoTable>>,
}

impl Image {
    /// Reads the headers and notes only. Later reads fail once the file's size or time has changed.
    pub fn open(file: File) -> Result<Image, ImageError> {
        Image::parse(Source::open(file)?)
    }

    /// Also takes an image that was put together from a process's mappings, each at its file offset.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Image, ImageError> {
        Image::parse(Source::Memory(bytes))
    }

    fn parse(source: Source) -> Result<Image, ImageError> {
        let header = read_file_header(&source)?;
        let segments = Segment::read_all(&source, &header)?;
        let sections = Section::read_all(&source, &header).unwrap_or_default();
        // A debug file's segments describe the stripped program, not itself, so sections come first.
        let note_sections = sections.iter().filter(|section| section.kind == elf::SHT_NOTE);
        let note_segments = segments.iter().filter(|segment| segment.kind == elf::PT_NOTE);
        let build_id = (note_sections.map(|notes| (notes.offset, notes.size, notes.align)))
            .chain(note_segments.map(|notes| (notes.offset, notes.file_size, notes.align)))
            .find_map(|notes| find_note(&source, notes, elf::ELF_NOTE_GNU, elf::NT_GNU_BUILD_ID));
        let mut image = Image {
            source: Arc::new(source),
            build_id: build_id.unwrap_or_default(),
            entry: ImageAddress(header.e_entry.get(LE)),
            segments,
            sections,
            unwind_tables: OnceLock::new(),
            go_table: OnceLock::new(),
        };
        if image.build_id.is_empty() {
            image.build_id = image.supplement(true).map(|own| own.build_id).unwrap_or_default();
        }
        Ok(image)
    }

    /// Empty when it has none.
    pub fn build_id(&self) -> &[u8] {
        &self.build_id
    }

    pub fn entry(&self) -> ImageAddress {
        self.entry
    }

    /// The file's size, and its modification time in nanoseconds since 1970, when it was opened.
    pub fn file_stamp(&self) -> Option<(u64, u64)> {
        self.source.stamp()
    }

    /// The address of a byte of the file. The two differ by another amount in each segment of lld's output.
    pub fn code_address(&self, offset: FileOffset) -> Option<ImageAddress> {
        let code = self.loaded().filter(|segment| segment.executable);
        code.chain(self.loaded()).find_map(|segment| segment.address_of(offset.0)).map(ImageAddress)
    }

    /// The address of the first byte of an executable mapping. That is a page boundary, which with lld and
    /// mold lies in the segment before the code.
    pub fn mapping_address(&self, offset: FileOffset) -> Option<ImageAddress> {
        const PAGE: u64 = 4096;
        let mut code = self.loaded().filter(|segment| segment.executable);
        let starting = code.find(|segment| segment.offset & !(PAGE - 1) == offset.0);
        let at_start = starting.map(|segment| ImageAddress(segment.address & !(PAGE - 1)));
        at_start.or_else(|| self.code_address(offset))
    }

    /// Whether the address lies in an executable segment. A debug file can tell too.
    pub fn is_code(&self, address: ImageAddress) -> bool {
        let mut code = self.loaded().filter(|segment| segment.executable);
        code.any(|segment| (segment.address..segment.address + segment.memory_size).contains(&address.0))
    }

    /// False for a debug file, which describes code that it does not hold.
    pub fn holds_code(&self) -> bool {
        let mut code = self.sections.iter().filter(|section| section.is_code()).peekable();
        code.peek().is_none() || code.any(Section::has_bytes)
    }

    /// The bytes of a loaded segment: fewer than `max_len` at its end, and none where they cannot be read.
    pub fn read(&self, address: ImageAddress, max_len: usize) -> Vec<u8> {
        let Some((offset, available)) = self.locate(address) else { return Vec::new() };
        self.source.read(offset, available.min(max_len as u64)).unwrap_or_default()
    }

    /// Where the first segment of that type lies.
    pub fn segment_address(&self, kind: u32) -> Option<ImageAddress> {
        self.segment(elf::ProgramType(kind)).map(|segment| ImageAddress(segment.address))
    }

    pub fn unwind_tables(&self) -> &UnwindTables {
        self.unwind_tables.get_or_init(|| UnwindTables::load(self))
    }

    /// `None` unless it holds code built by Go 1.18 or later.
    pub fn go_table(&self) -> Option<&GoTable> {
        self.go_table.get_or_init(|| GoTable::load(self)).as_ref()
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The section of that name, if its bytes are in this file.
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.has_bytes() && section.is_named(name))
    }

    /// The section's bytes, decompressed.
    pub fn section_data(&self, section: &Section) -> Result<Arc<[u8]>, ImageError> {
        section.read(&self.source)
    }

    /// Copies the whole file to memory, if it is no larger than `limit`.
    pub fn retain_whole(&self, limit: u64) -> Result<(), ImageError> {
        match self.source.size() {
            size if size <= limit => self.source.retain(std::iter::once(0..size)),
            _ => Ok(()),
        }
    }

    /// Copies the code and the unwind tables to memory, so that they outlive the file's being overwritten.
    pub fn retain(&self) -> Result<(), ImageError> {
        self.unwind_tables();
        self.go_table();
        let code = || self.loaded().filter(|segment| segment.executable);
        let code_size = code().fold(0, |sum: u64, segment| sum.saturating_add(segment.file_size));
        let code =
            code().filter(|_| code_size <= MOST_RETAINED_CODE).map(|code| (code.offset, code.file_size));
        let debug_frame = self.section(".debug_frame").map(|section| (section.offset, section.size));
        self.source.retain(code.chain(debug_frame).map(|(offset, size)| offset..offset.saturating_add(size)))
    }

    pub(crate) fn loaded(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| segment.kind == elf::PT_LOAD)
    }

    pub(crate) fn segment(&self, kind: elf::ProgramType) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == kind)
    }

    /// The file offset of an address, and how many bytes can be read from there on.
    pub(crate) fn locate(&self, address: ImageAddress) -> Option<(u64, u64)> {
        let (offset, available) = self.loaded().find_map(|segment| segment.locate(address.0))?;
        Some((offset, available.min(self.source.size().checked_sub(offset)?)))
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Image").field("build_id", &self.build_id).finish_non_exhaustive()
    }
}
