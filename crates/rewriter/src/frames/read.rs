use std::collections::hash_map::Entry;

use gimli::constants as dw;
use object::{LittleEndian as LE, elf};
use rustc_hash::FxHashMap;

use crate::Refusal;
use crate::elf::Elf;
use crate::reader::{INDIRECT, OMITTED, Reader};

/// The encoding of the search table in `.eh_frame_hdr`. Unwinders search no other.
pub(super) const SEARCH_TABLE_ENCODING: u8 = dw::DW_EH_PE_datarel.0 | dw::DW_EH_PE_sdata4.0;

/// `.eh_frame`, as far as `.eh_frame_hdr` lists it.
pub(crate) struct Tables<'a> {
    pub cies: Vec<Cie<'a>>,
    /// In the order of `.eh_frame`.
    pub fdes: Vec<Fde<'a>>,
}

#[derive(Default)]
pub(crate) struct Cie<'a> {
    pub code_alignment: u64,
    pub data_alignment: i64,
    pub return_register: u8,
    /// Its address, and [`INDIRECT`] if that is the address of a pointer to it.
    pub personality: Option<(u64, u8)>,
    pub lsda_encoding: Option<u8>,
    pub is_signal_frame: bool,
    pub instructions: &'a [u8],
    pub address_encoding: u8,
    pub has_augmentation: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Fde<'a> {
    pub cie: usize,
    pub start: u64,
    pub size: u64,
    /// Zero if it has none.
    pub lsda: u64,
    pub instructions: &'a [u8],
}

impl<'a> Tables<'a> {
    pub fn read(file: &Elf<'a>) -> Result<Tables<'a>, Refusal> {
        let damaged = || Refusal::Damaged("unwind tables");
        let header = file.segment(elf::PT_GNU_EH_FRAME).ok_or(Refusal::NoUnwindTables)?.p_vaddr.get(LE);
        let mut addresses = file.reader(header).and_then(list_fdes).ok_or_else(damaged)?;
        addresses.sort_unstable();
        addresses.dedup();
        let mut tables = Tables { cies: Vec::new(), fdes: Vec::with_capacity(addresses.len()) };
        let mut known_cies = FxHashMap::default();
        for address in addresses {
            let fde = tables.read_fde(file, address, &mut known_cies).ok_or_else(damaged)?;
            if fde.size > 0 && file.is_code(fde.start) {
                file.read(fde.start, fde.size).ok_or_else(damaged)?;
                tables.fdes.push(fde);
            }
        }
        Ok(tables)
    }

    fn read_fde(
        &mut self,
        file: &Elf<'a>,
        address: u64,
        known: &mut FxHashMap<u64, usize>,
    ) -> Option<Fde<'a>> {
        let mut body = entry_body(file, address)?;
        let cie_address = body.address.checked_sub(body.u32()?.into())?;
        let index = match known.entry(cie_address) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => {
                self.cies.push(read_cie(entry_body(file, cie_address)?)?);
                *unknown.insert(self.cies.len() - 1)
            }
        };
        let cie = &self.cies[index];
        let (start, size) = (body.pointer(cie.address_encoding)?, body.number(cie.address_encoding)?);
        let length = if cie.has_augmentation { body.uleb()? } else { 0 };
        let mut augmentation = body.take(length)?;
        let lsda = cie.lsda_encoding.map_or(Some(0), |encoding| augmentation.pointer(encoding))?;
        Some(Fde { cie: index, start, size, lsda, instructions: body.bytes })
    }
}

fn list_fdes(mut header: Reader) -> Option<Vec<u64>> {
    let base = header.address;
    let [1, frames_encoding, count_encoding, table_encoding] = *header.take(4)?.bytes else { return None };
    if count_encoding == OMITTED || table_encoding != SEARCH_TABLE_ENCODING {
        return Some(Vec::new());
    }
    header.number(frames_encoding)?;
    let count = header.number(count_encoding)?;
    let next = |_| header.take(4).and(header.number(table_encoding)).map(|fde| base.wrapping_add(fde));
    (0..count).map(next).collect()
}

fn entry_body<'a>(file: &Elf<'a>, address: u64) -> Option<Reader<'a>> {
    let mut reader = file.reader(address)?;
    let length = reader.u32()?;
    reader.take(length.into())
}

fn read_cie(mut body: Reader) -> Option<Cie> {
    let (0, version @ (1 | 3 | 4)) = (body.u32()?, body.u8()?) else { return None };
    let letters = body.string()?;
    // The sizes of an address and of a segment selector.
    (version < 4 || body.take(2)?.bytes == [8, 0]).then_some(())?;
    let mut cie = Cie {
        code_alignment: body.uleb()?,
        data_alignment: body.sleb()?,
        return_register: body.u8().filter(|&register| register < 0x80)?,
        has_augmentation: !letters.is_empty(),
        ..Cie::default()
    };
    if cie.has_augmentation {
        let length = body.uleb()?;
        let mut data = body.take(length)?;
        for letter in letters.strip_prefix(b"z")? {
            match letter {
                b'P' => {
                    let encoding = data.u8()?;
                    cie.personality = Some((data.pointer(encoding)?, encoding & INDIRECT));
                }
                b'L' => cie.lsda_encoding = Some(data.u8()?).filter(|&encoding| encoding != OMITTED),
                b'R' => cie.address_encoding = data.u8()?,
                b'S' => cie.is_signal_frame = true,
                _ => return None,
            }
        }
    }
    cie.instructions = body.bytes;
    Some(cie)
}
