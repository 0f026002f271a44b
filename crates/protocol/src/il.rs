//! A .NET method's body. The rule for small ones is here since a process may have to apply it with no monitor.

const SMALL_INSTRUCTIONS: usize = 20;

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    /// The first byte of it.
    opcode: u8,
    operand: &'a [u8],
}

impl Instruction<'_> {
    /// The token of a `call`, a `callvirt` or a `newobj`.
    pub fn callee(self) -> Option<u32> {
        matches!(self.opcode, 0x28 | 0x6f | 0x73).then_some(u32::from_le_bytes(*self.operand.first_chunk()?))
    }

    /// It neither calls nor jumps back.
    fn goes_straight_on(self) -> bool {
        let is_forward = |distance: &[u8]| distance.last().is_some_and(|&high| high < 0x80);
        match self.opcode {
            // jmp, call, calli, callvirt, newobj, throw
            0x27..=0x29 | 0x6f | 0x73 | 0x7a => false,
            // Branches and leave, and switch
            0x2b..=0x44 | 0xdd | 0xde => is_forward(self.operand),
            0x45 => self.operand.chunks(4).skip(1).all(is_forward),
            _ => true,
        }
    }
}

/// The instructions behind a body's header.
pub fn code(body: &[u8]) -> Option<&[u8]> {
    let first = *body.first()?;
    let (header_size, code_size) = match first & 3 {
        2 => (1, usize::from(first >> 2)),
        3 => {
            (usize::from(body.get(1)? >> 4) * 4, u32::from_le_bytes(*body.get(4..)?.first_chunk()?) as usize)
        }
        _ => return None,
    };
    body.get(header_size..)?.get(..code_size)
}

/// It ends early at one that is cut off.
pub fn instructions(mut code: &[u8]) -> impl Iterator<Item = Instruction<'_>> {
    core::iter::from_fn(move || {
        let (&opcode, rest) = code.split_first()?;
        let operand;
        (operand, code) = rest.split_at_checked(operand_size(opcode, rest)?)?;
        Some(Instruction { opcode, operand })
    })
}

fn operand_size(opcode: u8, rest: &[u8]) -> Option<usize> {
    Some(match opcode {
        0x0e..=0x13 | 0x1f | 0x2b..=0x37 | 0xde => 1,
        0x21 | 0x23 => 8,
        0x20 | 0x22 | 0x27..=0x29 | 0x38..=0x44 | 0x6f..=0x75 | 0x79 | 0x7b..=0x81 | 0x8c | 0x8d | 0x8f => 4,
        0xa3..=0xa5 | 0xc2 | 0xc6 | 0xd0 | 0xdd => 4,
        0x45 => 4 + 4 * u32::from_le_bytes(*rest.first_chunk()?) as usize,
        0xfe => match rest.first()? {
            0x12 | 0x19 => 2,
            0x09..=0x0e => 3,
            0x06 | 0x07 | 0x15 | 0x16 | 0x1c => 5,
            _ => 1,
        },
        _ => 0,
    })
}

/// Whether it calls nothing, has no loop, and has at most 20 instructions.
pub fn is_small(code: &[u8]) -> bool {
    let straight = instructions(code).take(SMALL_INSTRUCTIONS).take_while(|it| it.goes_straight_on());
    !code.is_empty() && straight.map(|it| 1 + it.operand.len()).sum::<usize>() == code.len()
}
