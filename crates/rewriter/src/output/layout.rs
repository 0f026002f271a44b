use std::ops::Range;

use object::{LittleEndian as LE, U32, U64, elf};
use vesper_protocol::probes::PT_VESPER;

use super::Places;
use crate::elf::{Elf, Segment};

pub(super) const PAGE: u64 = 4096;

/// Three to load, and the marker.
const NEW_SEGMENTS: usize = 4;

/// The most zeros to add to a file with a large `.bss`.
const MOST_FILE_PADDING: u64 = 64 << 20;
/// The most addresses to skip in a file with much debug information.
const MOST_ADDRESS_PADDING: u64 = 512 << 20;

/// Where the new segments start: beyond both the end of the file and the end of `.bss`.
pub(super) struct Layout {
    pub start: u64,
    offset: u64,
}

impl Layout {
    /// Before 5.18, Linux takes the address of the program headers to be their offset plus that of the first
    /// segment. So do programs that use `__ehdr_start`. That is kept true where it costs little.
    pub fn after(file: &Elf) -> Layout {
        let start = file.span().end.next_multiple_of(PAGE);
        let offset = (file.bytes.len() as u64).next_multiple_of(PAGE);
        let base = file.loads[0].addresses.start.wrapping_sub(file.loads[0].offset);
        match start.checked_sub(base).filter(|_| base.is_multiple_of(PAGE)) {
            Some(span) if span >= offset && span - offset <= MOST_FILE_PADDING => {
                Layout { start, offset: span }
            }
            Some(span) if span < offset && offset - span <= MOST_ADDRESS_PADDING => {
                Layout { start: base + offset, offset }
            }
            _ => Layout { start, offset },
        }
    }

    /// Of an address in a new segment.
    pub fn offset_of(&self, address: u64) -> u64 {
        address - self.start + self.offset
    }

    pub fn program_headers(&self, file: &Elf, places: &Places) -> Vec<Segment> {
        let (read, write, execute) = (elf::PF_R.0, elf::PF_W.0, elf::PF_X.0);
        let mut segments = file.segments.to_vec();
        for segment in &mut segments {
            let kind = segment.p_type.get(LE);
            *segment = match (kind, &places.dynamic) {
                (elf::PT_PHDR, _) => self.segment(kind, read, &places.program_headers, 8),
                (elf::PT_GNU_EH_FRAME, _) => self.segment(kind, read, &places.eh_frame_hdr, 4),
                (elf::PT_DYNAMIC, Some(moved)) => self.segment(kind, read | write, moved, 8),
                _ => continue,
            };
        }
        let after_loads =
            segments.iter().rposition(|of| of.p_type.get(LE) == elf::PT_LOAD).map_or(0, |last| last + 1);
        let loads = [(read | write, &places.data), (read | execute, &places.code), (read, &places.tables)];
        segments.splice(
            after_loads..after_loads,
            loads.map(|(flags, place)| self.segment(elf::PT_LOAD, flags, place, PAGE)),
        );
        segments.push(self.segment(elf::ProgramType(PT_VESPER), read, &places.module_header, 8));
        segments
    }

    fn segment(&self, kind: elf::ProgramType, flags: u32, place: &Range<u64>, alignment: u64) -> Segment {
        let size = U64::new(LE, place.end - place.start);
        Segment {
            p_type: U32::new(LE, kind),
            p_flags: U32::new(LE, elf::ProgramFlags(flags)),
            p_offset: U64::new(LE, self.offset_of(place.start)),
            p_vaddr: U64::new(LE, place.start),
            p_paddr: U64::new(LE, place.start),
            p_filesz: size,
            p_memsz: size,
            p_align: U64::new(LE, alignment),
        }
    }
}

pub(super) fn program_headers_size(file: &Elf) -> usize {
    (file.segments.len() + NEW_SEGMENTS) * size_of::<Segment>()
}
