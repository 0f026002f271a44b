//! A method's body.

use crate::cursor::Cursor;

const SMALL_INSTRUCTIONS: usize = 20;

/// The instructions behind a body's header.
pub(crate) fn code(body: &[u8]) -> Option<&[u8]> {
    let first = *body.first()?;
    let (header_size, code_size) = match first & 3 {
        2 => (1, usize::from(first >> 2)),
        3 => (usize::from(body.get(1)? >> 4) * 4, Cursor::at(body, 4)?.u32()? as usize),
        _ => return None,
    };
    Cursor::at(body, header_size)?.take(code_size)
}

pub(crate) fn is_small(code: &[u8]) -> bool {
    let mut cursor = Cursor(code);
    for _ in 0..SMALL_INSTRUCTIONS {
        if goes_straight_on(&mut cursor) != Some(true) {
            return false;
        }
        if cursor.0.is_empty() {
            return true;
        }
    }
    false
}

/// Passes over one instruction, and tells whether it neither calls nor jumps back.
fn goes_straight_on(cursor: &mut Cursor<'_>) -> Option<bool> {
    let is_forward = |cursor: &mut Cursor<'_>| cursor.u32().map(|distance| distance as i32 >= 0);
    let operand_size = match cursor.u8()? {
        // jmp, call, calli, callvirt, newobj, throw
        0x27..=0x29 | 0x6f | 0x73 | 0x7a => return Some(false),
        // Short branches and leave.s, long ones and leave, and switch
        0x2b..=0x37 | 0xde => return Some(cursor.u8()? as i8 >= 0),
        0x38..=0x44 | 0xdd => return is_forward(cursor),
        0x45 => return (0..cursor.u32()?).try_fold(true, |all, _| Some(is_forward(cursor)? && all)),
        0x0e..=0x13 | 0x1f => 1,
        0x21 | 0x23 => 8,
        0x20 | 0x22 | 0x70..=0x72 | 0x74 | 0x75 | 0x79 | 0x7b..=0x81 | 0x8c | 0x8d | 0x8f => 4,
        0xa3..=0xa5 | 0xc2 | 0xc6 | 0xd0 => 4,
        0xfe => match cursor.u8()? {
            0x12 | 0x19 => 1,
            0x09..=0x0e => 2,
            0x06 | 0x07 | 0x15 | 0x16 | 0x1c => 4,
            _ => 0,
        },
        _ => 0,
    };
    cursor.take(operand_size).map(|_| true)
}
