use std::ops::Range;
use std::sync::{Arc, OnceLock};

use gimli::{
    BaseAddresses, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, EndianSlice, FrameDescriptionEntry,
    LittleEndian, UnwindSection,
};
use object::elf;

use crate::source::Source;
use crate::{Image, ImageAddress, Section, UnwindRow};

pub(crate) type Slice<'data> = EndianSlice<'data, LittleEndian>;

/// An image's call frame information: `.eh_frame`, and `.debug_frame` for what that leaves out.
pub struct UnwindTables {
    eh_frame: Option<FrameTable>,
    debug_frame: OnceLock<Option<FrameTable>>,
    debug_frame_section: Option<Section>,
    source: Arc<Source>,
}

struct FrameTable {
    bytes: Arc<[u8]>,
    bases: BaseAddresses,
    index: Index,
}

enum Index {
    /// `.eh_frame_hdr`, which the linker has sorted, and the address of the `.eh_frame` that it points into.
    Header { bytes: Vec<u8>, eh_frame: u64 },
    /// The first address and the offset of each entry.
    Built(Vec<(u64, usize)>),
}

impl UnwindTables {
    pub(crate) fn load(image: &Image) -> UnwindTables {
        UnwindTables {
            eh_frame: FrameTable::eh_frame(image),
            debug_frame: OnceLock::new(),
            debug_frame_section: image.section(".debug_frame").cloned(),
            source: image.source.clone(),
        }
    }

    /// The addresses of the entry that covers this one: a function, or one part of a function.
    pub fn entry_range(&self, address: ImageAddress) -> Option<Range<ImageAddress>> {
        let in_eh_frame = self.eh_frame.as_ref().and_then(|table| table.entry(&table.as_eh_frame(), address));
        let entry = in_eh_frame
            .or_else(|| self.debug_frame().and_then(|table| table.entry(&table.as_debug_frame(), address)))?;
        Some(ImageAddress(entry.initial_address())..ImageAddress(entry.end_address()))
    }

    /// The end of the last entry before an address that no entry covers.
    pub fn previous_end(&self, address: ImageAddress) -> Option<ImageAddress> {
        let in_eh_frame =
            self.eh_frame.as_ref().and_then(|table| table.nearest(&table.as_eh_frame(), address));
        let in_debug_frame =
            self.debug_frame().and_then(|table| table.nearest(&table.as_debug_frame(), address));
        let ends = in_eh_frame.iter().chain(&in_debug_frame).map(|entry| ImageAddress(entry.end_address()));
        ends.filter(|&end| end <= address).max()
    }

    pub fn row(&self, address: ImageAddress) -> Option<UnwindRow> {
        let in_eh_frame = self.eh_frame.as_ref().and_then(|table| table.row(&table.as_eh_frame(), address));
        in_eh_frame
            .or_else(|| self.debug_frame().and_then(|table| table.row(&table.as_debug_frame(), address)))
    }

    fn debug_frame(&self) -> Option<&FrameTable> {
        let load =
            || Some(FrameTable::debug_frame(self.debug_frame_section.as_ref()?.read(&self.source).ok()?));
        self.debug_frame.get_or_init(load).as_ref()
    }
}

impl FrameTable {
    fn eh_frame(image: &Image) -> Option<FrameTable> {
        let mut bases = BaseAddresses::default();
        let mut header = Vec::new();
        if let Some(segment) = image.segment(elf::PT_GNU_EH_FRAME) {
            bases = bases.set_eh_frame_hdr(segment.address);
            header = image.read(ImageAddress(segment.address), segment.file_size as usize);
        }
        let parsed = EhFrameHdr::new(&header, LittleEndian).parse(&bases, 8).ok();
        let stated = parsed.as_ref().and_then(|parsed| parsed.eh_frame_ptr().direct().ok());
        let section = image.section(".eh_frame");
        let address = stated.or(section.map(|section| section.address))?;
        // Without a section header its end is not known, so the rest of the segment is taken.
        let (offset, rest_of_segment) = image.locate(ImageAddress(address))?;
        let size =
            section.filter(|section| section.address == address).map_or(u64::MAX, |section| section.size);
        let bytes = image.source.read_shared(offset, size.min(rest_of_segment)).ok()?;

        let bases = bases.set_eh_frame(address);
        let index = if stated.is_some() && parsed.is_some_and(|parsed| parsed.table().is_some()) {
            Index::Header { bytes: header, eh_frame: address }
        } else {
            Index::build(&EhFrame::new(&bytes, LittleEndian), &bases)
        };
        Some(FrameTable { bytes, bases, index })
    }

    fn debug_frame(bytes: Arc<[u8]>) -> FrameTable {
        let bases = BaseAddresses::default();
        let index = Index::build(&DebugFrame::new(&bytes, LittleEndian), &bases);
        FrameTable { bytes, bases, index }
    }

    fn as_eh_frame(&self) -> EhFrame<Slice<'_>> {
        EhFrame::new(&self.bytes, LittleEndian)
    }

    fn as_debug_frame(&self) -> DebugFrame<Slice<'_>> {
        DebugFrame::new(&self.bytes, LittleEndian)
    }

    fn entry<'data, S: UnwindSection<Slice<'data>>>(
        &self,
        section: &S,
        address: ImageAddress,
    ) -> Option<FrameDescriptionEntry<Slice<'data>>> {
        // Code with no entry of its own, such as bare assembly, finds that of the function before it.
        self.nearest(section, address).filter(|entry| entry.contains(address.0))
    }

    fn nearest<'data, S: UnwindSection<Slice<'data>>>(
        &self,
        section: &S,
        address: ImageAddress,
    ) -> Option<FrameDescriptionEntry<Slice<'data>>> {
        let offset = self.index.nearest(address.0, &self.bases)?;
        section.fde_from_offset(&self.bases, offset.into(), S::cie_from_offset).ok()
    }

    fn row<'data>(
        &self,
        section: &impl UnwindSection<Slice<'data>>,
        address: ImageAddress,
    ) -> Option<UnwindRow> {
        UnwindRow::evaluate(section, &self.bases, &self.entry(section, address)?, address.0)
    }
}

impl Index {
    fn build<'data, S: UnwindSection<Slice<'data>>>(section: &S, bases: &BaseAddresses) -> Index {
        let mut starts = Vec::new();
        let mut entries = section.entries(bases);
        while let Ok(Some(entry)) = entries.next() {
            let CieOrFde::Fde(partial) = entry else { continue };
            // The entries of functions that the linker discarded stay in `.debug_frame`, at address 0.
            match partial.parse(S::cie_from_offset) {
                Ok(entry) if entry.initial_address() != 0 && entry.len() != 0 => {
                    starts.push((entry.initial_address(), entry.offset()));
                }
                _ => {}
            }
        }
        starts.sort_unstable();
        Index::Built(starts)
    }

    /// The offset of the last entry that starts at or before `address`.
    fn nearest(&self, address: u64, bases: &BaseAddresses) -> Option<usize> {
        match self {
            Index::Header { bytes, eh_frame } => {
                let header = EhFrameHdr::new(bytes, LittleEndian).parse(bases, 8).ok()?;
                let entry = header.table()?.lookup(address, bases).ok()?.direct().ok()?;
                Some(entry.checked_sub(*eh_frame)? as usize)
            }
            Index::Built(starts) => starts[..starts.partition_point(|&(start, _)| start <= address)]
                .last()
                .map(|&(_, offset)| offset),
        }
    }
}
