//! The file to be rewritten, as raw records: most of them are written out again.

mod dynamic;
mod screening;
mod slots;
mod symbols;

use std::ops::Range;

use object::{LittleEndian as LE, Pod, elf};

pub(crate) use dynamic::{Dynamic, Relocation};
pub(crate) use slots::{ImportSlot, Slot, Slots};
pub(crate) use symbols::{RawSymbol, Symbols};

use crate::Refusal;
use crate::reader::Reader;

pub(crate) type FileHeader = elf::FileHeader64<LE>;
pub(crate) type Segment = elf::ProgramHeader64<LE>;
pub(crate) type Section = elf::SectionHeader64<LE>;

/// The reach of a relative jump, and so the most that a rewritten module may span.
pub(crate) const REACH: u64 = 1 << 31;
const END_OF_USER_SPACE: u64 = 1 << 47;

pub(crate) struct Elf<'a> {
    pub bytes: &'a [u8],
    pub header: &'a FileHeader,
    pub segments: &'a [Segment],
    /// Empty if they are missing or damaged: the loader does not need them.
    pub sections: &'a [Section],
    pub section_names: &'a [u8],
    /// In the order of their addresses. There is at least one.
    pub loads: Vec<Load<'a>>,
}

pub(crate) struct Load<'a> {
    pub addresses: Range<u64>,
    pub offset: u64,
    pub bytes: &'a [u8],
    pub is_code: bool,
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Elf<'a>, Refusal> {
        let [0x7f, b'E', b'L', b'F', class, order, ..] = *bytes else { return Err(Refusal::NotElf) };
        if (class, order) != (2, 1) {
            return Err(Refusal::NotX86_64);
        }
        let header: &FileHeader = records(bytes).first().ok_or(Refusal::Damaged("file header"))?;
        match (header.e_machine.get(LE), header.e_type.get(LE)) {
            (elf::EM_X86_64, elf::ET_EXEC | elf::ET_DYN) => {}
            (elf::EM_X86_64, elf::ET_REL) => return Err(Refusal::ObjectFile),
            (elf::EM_X86_64, elf::ET_CORE) => return Err(Refusal::CoreFile),
            (elf::EM_X86_64, _) => return Err(Refusal::Damaged("file header")),
            _ => return Err(Refusal::NotX86_64),
        }
        let damaged = || Refusal::Damaged("program headers");
        let segments: &[Segment] =
            table(bytes, header.e_phoff.get(LE), header.e_phnum.get(LE)).ok_or_else(damaged)?;
        let loads = segments.iter().filter(|segment| segment.p_type.get(LE) == elf::PT_LOAD);
        let loads: Vec<Load> =
            loads.map(|load| Load::of(bytes, load)).collect::<Option<_>>().ok_or_else(damaged)?;
        if loads.is_empty() || !loads.is_sorted_by(|low, high| low.addresses.end <= high.addresses.start) {
            return Err(damaged());
        }
        let sections: &[Section] =
            table(bytes, header.e_shoff.get(LE), header.e_shnum.get(LE)).unwrap_or_default();
        let mut file = Elf { bytes, header, segments, sections, section_names: &[], loads };
        match sections.get(file.section_names_index()).and_then(|names| file.section_bytes(names)) {
            Some(names) => file.section_names = names,
            None => file.sections = &[],
        }
        if file.span().end - file.span().start >= REACH {
            return Err(Refusal::TooLarge);
        }
        Ok(file)
    }

    pub fn span(&self) -> Range<u64> {
        self.loads[0].addresses.start..self.loads[self.loads.len() - 1].addresses.end
    }

    pub fn is_position_independent(&self) -> bool {
        self.header.e_type.get(LE) == elf::ET_DYN
    }

    pub fn entry(&self) -> u64 {
        self.header.e_entry.get(LE)
    }

    pub fn segment(&self, kind: elf::ProgramType) -> Option<&'a Segment> {
        self.segments.iter().find(|segment| segment.p_type.get(LE) == kind)
    }

    fn load_at(&self, address: u64) -> Option<&Load<'a>> {
        self.loads.iter().find(|load| load.addresses.contains(&address))
    }

    /// From there to the end of what the segment takes from the file.
    pub fn reader(&self, address: u64) -> Option<Reader<'a>> {
        let load = self.load_at(address)?;
        Reader { bytes: load.bytes, address: load.addresses.start }.after(address - load.addresses.start)
    }

    pub fn read(&self, address: u64, size: u64) -> Option<&'a [u8]> {
        Some(self.reader(address)?.take(size)?.bytes)
    }

    pub fn offset_of(&self, address: u64) -> Option<usize> {
        self.load_at(address).map(|load| (load.offset + (address - load.addresses.start)) as usize)
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.load_at(address).is_some_and(|load| load.is_code)
    }

    pub fn section_names_index(&self) -> usize {
        self.header.e_shstrndx.get(LE).0.into()
    }

    pub fn section_name(&self, section: &Section) -> &'a [u8] {
        string_at(self.section_names, section.sh_name.get(LE).into())
    }

    pub fn section_bytes(&self, section: &Section) -> Option<&'a [u8]> {
        slice(self.bytes, section.sh_offset.get(LE), section.sh_size.get(LE))
    }

    /// The sections that hold code, each with its name; or else the executable segments, with none.
    pub fn code_ranges(&self) -> Vec<(Range<u64>, &'a [u8])> {
        if self.sections.is_empty() {
            let code = self.loads.iter().filter(|load| load.is_code);
            let range = |load: &Load| load.addresses.start..load.addresses.start + load.bytes.len() as u64;
            return code.map(|load| (range(load), &[][..])).collect();
        }
        let code = self.sections.iter().filter(|of| of.sh_flags.get(LE).0 & elf::SHF_EXECINSTR.0 != 0);
        let range = |section: &Section| {
            let (address, size) = (section.sh_addr.get(LE), section.sh_size.get(LE));
            self.read(address, size).map(|_| (address..address + size, self.section_name(section)))
        };
        code.filter_map(range).collect()
    }
}

impl<'a> Load<'a> {
    fn of(file: &'a [u8], segment: &Segment) -> Option<Load<'a>> {
        let (start, size, offset) =
            (segment.p_vaddr.get(LE), segment.p_memsz.get(LE), segment.p_offset.get(LE));
        let end = start.checked_add(size).filter(|&end| end < END_OF_USER_SPACE)?;
        let bytes = match segment.p_filesz.get(LE) {
            0 => &[],
            stored if stored <= size => slice(file, offset, stored)?,
            _ => return None,
        };
        let is_code = segment.p_flags.get(LE).0 & elf::PF_X.0 != 0;
        (offset < END_OF_USER_SPACE).then_some(Load { addresses: start..end, offset, bytes, is_code })
    }
}

fn slice(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(offset as usize..)?.get(..size as usize)
}

fn table<T: Pod>(bytes: &[u8], offset: u64, count: u16) -> Option<&[T]> {
    records(bytes.get(offset as usize..)?).get(..count.into())
}

/// As many whole records as there are in `bytes`.
pub(crate) fn records<T: Pod>(bytes: &[u8]) -> &[T] {
    object::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}

/// Empty when there is none.
pub(crate) fn string_at(table: &[u8], offset: u64) -> &[u8] {
    let rest = table.get(offset as usize..).unwrap_or_default();
    std::ffi::CStr::from_bytes_until_nul(rest).map_or(&[], |string| string.to_bytes())
}
