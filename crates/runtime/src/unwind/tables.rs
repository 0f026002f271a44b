//! Finds an address's FDE and its CIE.

use super::pages::Pages;
use super::program::Program;
use super::reader::Reader;
use super::step::{Cfa, Step};

/// The version, and the encodings of the count and of the table, that every linker writes.
const HEADER: (u8, u8, u8) = (1, 0x03, 0x3b);

struct Cie {
    data_alignment: i8,
    address_encoding: u8,
    has_augmentation_data: bool,
    is_signal: bool,
}

/// `None` where no FDE covers the address. The step has no keys.
pub fn step_at(pages: &mut Pages, eh_frame_hdr: u64, address: u64) -> Option<Step> {
    let reader = &mut Reader { pages, at: eh_frame_hdr, end: u64::MAX };
    let fde = search(reader, address)?;
    open_entry(reader, fde)?;
    let cie_start = reader.at.wrapping_sub(reader.u32()?.into());
    let fde = reader.at..reader.end;

    open_entry(reader, cie_start)?;
    let cie = read_cie(reader)?;
    let mut program = Program::new(cie.data_alignment, address);
    program.run(reader, address)?;

    (reader.at, reader.end) = (fde.start, fde.end);
    let start = reader.pointer(cie.address_encoding)?;
    if address.wrapping_sub(start) >= reader.pointer(cie.address_encoding & 0x0f)? {
        return None;
    }
    if cie.has_augmentation_data {
        reader.uleb().and_then(|size| reader.skip(size))?;
    }
    let step = program.run(reader, start).and_then(|()| program.step());
    Some(step.filter(|step| (step.cfa == Cfa::Signal) == cie.is_signal).unwrap_or(Step::CUT))
}

/// Gives the last FDE that starts at or before the address.
fn search(reader: &mut Reader, address: u64) -> Option<u64> {
    let base = reader.at;
    let [version, frame_encoding, count_encoding, table_encoding] = reader.bytes()?;
    if (version, count_encoding, table_encoding) != HEADER {
        return None;
    }
    reader.pointer(frame_encoding)?;
    let (mut low, mut high) = (0, u64::from(reader.u32()?));
    let table = reader.at;
    let mut field = |index: u64| {
        reader.at = table + 4 * index;
        reader.u32().map(|distance| base.wrapping_add(distance as i32 as u64))
    };
    while low < high {
        let middle = low.midpoint(high);
        if field(2 * middle)? <= address {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    field(2 * low.checked_sub(1)? + 1)
}

/// Confines the reader to what follows the length of a CIE or an FDE.
fn open_entry(reader: &mut Reader, start: u64) -> Option<()> {
    const LONG_FORM: u32 = u32::MAX;
    (reader.at, reader.end) = (start, u64::MAX);
    let length = reader.u32().filter(|&length| length != LONG_FORM)?;
    reader.end = reader.at + u64::from(length);
    Some(())
}

/// Leaves the reader at the initial instructions.
fn read_cie(reader: &mut Reader) -> Option<Cie> {
    let [0, 0, 0, 0, version @ (1 | 3 | 4)] = reader.bytes()? else { return None };
    let (mut letters, mut shift) = (0u64, 0);
    while let letter @ 1.. = reader.u8()? {
        letters |= u64::from(letter).checked_shl(shift)?;
        shift += 8;
    }
    // The sizes of an address and of a segment selector.
    (version < 4 || reader.bytes()? == [8, 0]).then_some(())?;
    let (1, data_alignment, 16) = (reader.uleb()?, reader.sleb()?, reader.u8()?) else { return None };
    let data_alignment = data_alignment.try_into().ok()?;
    let mut cie = Cie { data_alignment, address_encoding: 0, has_augmentation_data: false, is_signal: false };
    let mut end = reader.at;
    while letters != 0 {
        match letters as u8 {
            b'z' => {
                end = reader.uleb()?.checked_add(reader.at)?;
                cie.has_augmentation_data = true;
            }
            b'P' => _ = reader.u8().and_then(|encoding| reader.pointer(encoding))?,
            b'L' => reader.skip(1)?,
            b'R' => cie.address_encoding = reader.u8()?,
            b'S' => cie.is_signal = true,
            _ => return None,
        }
        letters >>= 8;
    }
    reader.at = end;
    Some(cie)
}
