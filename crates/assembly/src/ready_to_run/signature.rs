//! The signature that leads the entry of a generic method's instantiation.

use crate::cursor::Cursor;

const INSTANTIATION: u32 = 0x04;
const BY_SLOT: u32 = 0x08;
const BY_REFERENCE: u32 = 0x10;
const CONSTRAINED: u32 = 0x20;
const OWNER: u32 = 0x40;
const OTHER_MODULE: u32 = 0x80;

const GENERIC_TYPE: u8 = 0x15;
const TYPE_OF_OTHER_MODULE: u8 = 0x3f;
const MAX_NESTING: u32 = 64;

/// Passes over the signature, and gives the method's row if this assembly defines it.
pub fn method_row(cursor: &mut Cursor) -> Option<Option<u32>> {
    let flags = cursor.compressed()?;
    let mut is_own = flags & (BY_SLOT | BY_REFERENCE | OTHER_MODULE) == 0;
    if flags & OTHER_MODULE != 0 {
        cursor.compressed()?;
    }
    if flags & OWNER != 0 {
        is_own &= !matches!(cursor.0, [TYPE_OF_OTHER_MODULE, ..] | [GENERIC_TYPE, TYPE_OF_OTHER_MODULE, ..]);
        skip_type(cursor, 0)?;
    }
    let row = cursor.compressed()?;
    let arguments = if flags & INSTANTIATION != 0 { cursor.compressed()? } else { 0 };
    skip_types(cursor, arguments + u32::from(flags & CONSTRAINED != 0), 0)?;
    Some(is_own.then_some(row))
}

fn skip_types(cursor: &mut Cursor, count: u32, depth: u32) -> Option<()> {
    (0..count).try_for_each(|_| skip_type(cursor, depth + 1))
}

fn skip_type(cursor: &mut Cursor, depth: u32) -> Option<()> {
    match cursor.u8().filter(|_| depth < MAX_NESTING)? {
        // Primitive types, and the stand-in for all reference types.
        0x01..=0x0e | 0x16 | 0x18 | 0x19 | 0x1c | 0x3e => Some(()),
        // Pointers, references and vectors.
        0x0f | 0x10 | 0x1d | 0x3d | 0x45 => skip_types(cursor, 1, depth),
        // Named types, and type parameters.
        0x11..=0x13 | 0x1e | 0x3b => cursor.compressed().map(drop),
        // Modifiers.
        0x1f | 0x20 | TYPE_OF_OTHER_MODULE => cursor.compressed().and_then(|_| skip_types(cursor, 1, depth)),
        GENERIC_TYPE => {
            skip_types(cursor, 1, depth)?;
            cursor.compressed().and_then(|count| skip_types(cursor, count, depth))
        }
        // An array: its element, its rank, a list of sizes and one of lower bounds.
        0x14 => {
            skip_types(cursor, 1, depth)?;
            let lists = if cursor.compressed()? == 0 { 0 } else { 2 };
            (0..lists)
                .try_for_each(|_| (0..cursor.compressed()?).try_for_each(|_| cursor.compressed().map(drop)))
        }
        // A function pointer: its convention, its result and its parameters.
        0x1b => cursor
            .u8()
            .and_then(|_| cursor.compressed())
            .and_then(|count| skip_types(cursor, count + 1, depth)),
        _ => None,
    }
}
