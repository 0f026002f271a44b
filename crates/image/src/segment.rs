use object::{LittleEndian as LE, elf};

use crate::ImageError;
use crate::header::{FileHeader, records};
use crate::source::Source;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    pub kind: elf::ProgramType,
    pub executable: bool,
    pub offset: u64,
    pub address: u64,
    pub file_size: u64,
    pub memory_size: u64,
    pub align: u64,
}

impl Segment {
    pub fn read_all(source: &Source, header: &FileHeader) -> Result<Vec<Segment>, ImageError> {
        let size = u64::from(header.e_phnum.get(LE)) * size_of::<elf::ProgramHeader64<LE>>() as u64;
        let bytes = source.read(header.e_phoff.get(LE), size)?;
        let segments = records::<elf::ProgramHeader64<LE>>(&bytes).iter().map(|raw| Segment {
            kind: raw.p_type.get(LE),
            executable: raw.p_flags.get(LE).0 & elf::PF_X.0 != 0,
            offset: raw.p_offset.get(LE),
            address: raw.p_vaddr.get(LE),
            file_size: raw.p_filesz.get(LE),
            memory_size: raw.p_memsz.get(LE),
            align: raw.p_align.get(LE),
        });
        Ok(segments.filter(Segment::is_sane).collect())
    }

    /// Lets all other code add a segment's sizes to its starts without a check.
    fn is_sane(&self) -> bool {
        self.offset.max(self.address).checked_add(self.file_size.max(self.memory_size)).is_some()
    }

    pub fn address_of(&self, offset: u64) -> Option<u64> {
        let distance = offset.checked_sub(self.offset)?;
        (distance < self.file_size).then(|| self.address + distance)
    }

    /// The file offset of `address`, and how many bytes the segment has from there on.
    pub fn locate(&self, address: u64) -> Option<(u64, u64)> {
        let distance = address.checked_sub(self.address)?;
        (distance < self.file_size).then(|| (self.offset + distance, self.file_size - distance))
    }
}
