//! The compact numbers, sparse arrays and hash tables of a ReadyToRun image.

use crate::cursor::Cursor;

const BLOCK: u32 = 16;

/// The low bits of the first byte tell how many bytes follow. Also gives the number of bits in the value.
fn number(cursor: &mut Cursor) -> Option<(u32, u32)> {
    match cursor.0.first()?.trailing_ones() + 1 {
        length @ 1..=4 => Some((little_endian(cursor.take(length as usize)?) >> length, 7 * length)),
        5 => Some((little_endian(&cursor.take(5)?[1..]), u32::BITS)),
        _ => None,
    }
}

pub fn unsigned(cursor: &mut Cursor) -> Option<u32> {
    number(cursor).map(|(value, _)| value)
}

fn signed(cursor: &mut Cursor) -> Option<i32> {
    number(cursor).map(|(value, bits)| (value << (u32::BITS - bits)) as i32 >> (u32::BITS - bits))
}

fn little_endian(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte))
}

/// An entry of the table of offsets that leads an array or a hash table. Its entries have `1 << width` bytes.
fn table_entry(table: &[u8], width: u32, index: usize) -> Option<usize> {
    Some(little_endian(Cursor::at(table, index << width)?.take(1 << width)?) as usize)
}

/// A sparse array: each block of sixteen elements is a binary tree over the bits of the index.
pub fn element(array: &[u8], index: u32) -> Option<Cursor<'_>> {
    let mut blocks = Cursor(array);
    let header = unsigned(&mut blocks).filter(|header| index < header >> 2)?;
    let mut node = Cursor::at(blocks.0, table_entry(blocks.0, header & 3, (index / BLOCK) as usize)?)?;
    for bit in [8, 4, 2, 1] {
        let start = node.0;
        let value = unsigned(&mut node)?;
        match (index & bit != 0, value & 3) {
            (true, 2 | 3) => node = Cursor::at(start, value as usize >> 2)?,
            (false, 1 | 3) => {}
            // A subtree of one element.
            (_, 0) if value >> 2 == index % BLOCK => break,
            _ => return None,
        }
    }
    Some(node)
}

/// The values of a hash table, in no order.
pub fn values(table: &[u8]) -> Option<Vec<Cursor<'_>>> {
    let (&header, buckets) = table.split_first()?;
    let offset = |bucket| table_entry(buckets, u32::from(header & 3), bucket);
    let (start, end) = (offset(0)?, offset(1u32.checked_shl(u32::from(header >> 2))? as usize)?);
    let (mut entries, mut values) = (Cursor(buckets.get(start..end)?), Vec::new());
    while let Some(_hash) = entries.u8() {
        let here = end - entries.0.len();
        values.push(Cursor::at(buckets, here.checked_add_signed(signed(&mut entries)? as isize)?)?);
    }
    Some(values)
}
