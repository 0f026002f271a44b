//! An FDE's instructions: where they put the return address, and how to move them with their code.

use std::ops::Range;

use gimli::constants as dw;
use gimli::{DwCfa, X86_64};

use super::{Cie, Fde, advance};
use crate::reader::Reader;
use crate::writer::Writer;

const RSP: u64 = X86_64::RSP.0 as u64;
const RBP: u64 = X86_64::RBP.0 as u64;
const RETURN_ADDRESS: u64 = X86_64::RA.0 as u64;

/// Where the return address lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Frame {
    Rsp(i32),
    Rbp(i32),
    Unknown,
}

impl Frame {
    /// As at a function's entry, a `ret` or a tail jump.
    pub const BARE: Frame = Frame::Rsp(0);
}

/// The [`Frame`] from each offset on. The first offset is zero.
pub(crate) struct Rows(Vec<(u32, Frame)>);

enum Operation {
    Advance(u64),
    Cfa {
        register: Option<u64>,
        offset: Option<i64>,
    },
    CfaExpression,
    /// A register's rule, with its factored offset if it is saved at one.
    Rule(u64, Option<i64>),
    Restore(u64),
    Remember,
    Recall,
    ArgumentsSize,
    Nop,
}

#[derive(Clone, Copy, Default)]
struct State {
    register: Option<u64>,
    offset: i64,
    returns_below_cfa: bool,
}

impl Rows {
    pub fn unknown() -> Rows {
        Rows(vec![(0, Frame::Unknown)])
    }

    /// `None` if some instruction is not understood.
    pub fn of(cie: &Cie, fde: &Fde) -> Option<Rows> {
        if cie.code_alignment != 1 {
            return None;
        }
        let (mut rows, mut location) = (Rows(Vec::new()), 0u32);
        let (mut state, mut remembered) = (State::default(), Vec::new());
        for bytes in [cie.instructions, fde.instructions] {
            let (mut reader, initial) = (Reader { bytes, address: 0 }, state);
            while !reader.bytes.is_empty() {
                match Operation::read(&mut reader, cie)? {
                    Operation::Advance(delta @ 1..) => {
                        rows.push(location, state.frame());
                        location = location.checked_add(delta as u32)?;
                    }
                    Operation::Cfa { register, offset } => {
                        state.register = register.or(state.register);
                        state.offset = offset.unwrap_or(state.offset);
                    }
                    Operation::CfaExpression => state.register = None,
                    Operation::Rule(RETURN_ADDRESS, offset) => {
                        state.returns_below_cfa =
                            offset.map(|of| of.wrapping_mul(cie.data_alignment)) == Some(-8);
                    }
                    Operation::Restore(RETURN_ADDRESS) => state.returns_below_cfa = initial.returns_below_cfa,
                    Operation::Remember => remembered.push(state),
                    Operation::Recall => state = remembered.pop()?,
                    _ => {}
                }
            }
        }
        rows.push(location, state.frame());
        Some(rows)
    }

    pub fn at(&self, offset: u32) -> Frame {
        self.0[self.0.partition_point(|row| row.0 <= offset) - 1].1
    }

    pub fn never_change(&self) -> bool {
        self.0.len() == 1
    }

    fn push(&mut self, offset: u32, frame: Frame) {
        if self.0.last().is_none_or(|last| last.1 != frame) {
            self.0.push((offset, frame));
        }
    }
}

impl State {
    fn frame(&self) -> Frame {
        match (self.returns_below_cfa, self.register, i32::try_from(self.offset.wrapping_sub(8))) {
            (true, Some(RSP), Ok(offset)) => Frame::Rsp(offset),
            (true, Some(RBP), Ok(offset)) => Frame::Rbp(offset),
            _ => Frame::Unknown,
        }
    }
}

impl Fde<'_> {
    /// Writes the instructions for a copy of the code. `moved` takes an offset to its offset in the copy.
    ///
    /// `exits` are the stretches of the copy from a `leave` site to the end of its return or jump. gcc's rules
    /// still look for the popped registers in the red zone there, which the probe overwrites.
    pub fn move_instructions(
        &self,
        cie: &Cie,
        moved: impl Fn(u64) -> u64,
        exits: &[Range<u32>],
        out: &mut Writer,
    ) {
        let mut reader = Reader { bytes: self.instructions, address: 0 };
        let mut exits = exits.iter().map(|exit| (u64::from(exit.start), u64::from(exit.end))).peekable();
        let (mut old, mut new, mut saved) = (0, 0, 0u16);
        while old < self.size {
            let before = reader.bytes;
            old += match Operation::read(&mut reader, cie) {
                Some(Operation::Advance(delta)) => delta,
                None => self.size,
                Some(Operation::Nop) => continue,
                Some(operation) => {
                    if let Operation::Rule(register @ ..RETURN_ADDRESS, _) = operation {
                        saved |= 1 << register;
                    }
                    out.put(&before[..before.len() - reader.bytes.len()]);
                    continue;
                }
            };
            let next = moved(old);
            while let Some((start, end)) = exits.next_if(|exit| exit.0 < next) {
                if saved != 0 && start >= new {
                    advance(out, start - new);
                    out.u8(dw::DW_CFA_remember_state.0);
                    let registers = (0..RETURN_ADDRESS as u8).filter(|register| saved >> register & 1 != 0);
                    out.bytes.extend(registers.map(|register| dw::DW_CFA_restore.0 | register));
                    advance(out, end - start);
                    out.u8(dw::DW_CFA_restore_state.0);
                    new = end;
                }
            }
            if old < self.size && next > new {
                advance(out, next - new);
                new = next;
            }
        }
    }
}

impl Operation {
    fn read(reader: &mut Reader, cie: &Cie) -> Option<Operation> {
        let skip_block = |reader: &mut Reader| reader.uleb().and_then(|size| reader.take(size)).map(drop);
        let factored =
            |reader: &mut Reader| reader.sleb().map(|offset| offset.wrapping_mul(cie.data_alignment));
        let byte = reader.u8()?;
        let operand = u64::from(byte & 0x3f);
        Some(match DwCfa(if byte >= 0x40 { byte & 0xc0 } else { byte }) {
            dw::DW_CFA_advance_loc => Operation::Advance(operand),
            dw::DW_CFA_advance_loc1 => Operation::Advance(reader.u8()?.into()),
            dw::DW_CFA_advance_loc2 => Operation::Advance(reader.u16()?.into()),
            dw::DW_CFA_advance_loc4 => Operation::Advance(reader.u32()?.into()),
            dw::DW_CFA_def_cfa => {
                Operation::Cfa { register: Some(reader.uleb()?), offset: Some(reader.uleb()? as i64) }
            }
            dw::DW_CFA_def_cfa_sf => {
                Operation::Cfa { register: Some(reader.uleb()?), offset: Some(factored(reader)?) }
            }
            dw::DW_CFA_def_cfa_register => Operation::Cfa { register: Some(reader.uleb()?), offset: None },
            dw::DW_CFA_def_cfa_offset => {
                Operation::Cfa { register: None, offset: Some(reader.uleb()? as i64) }
            }
            dw::DW_CFA_def_cfa_offset_sf => {
                Operation::Cfa { register: None, offset: Some(factored(reader)?) }
            }
            dw::DW_CFA_def_cfa_expression => skip_block(reader).map(|()| Operation::CfaExpression)?,
            dw::DW_CFA_offset => Operation::Rule(operand, Some(reader.uleb()? as i64)),
            dw::DW_CFA_offset_extended => Operation::Rule(reader.uleb()?, Some(reader.uleb()? as i64)),
            dw::DW_CFA_offset_extended_sf => Operation::Rule(reader.uleb()?, Some(reader.sleb()?)),
            dw::DW_CFA_undefined | dw::DW_CFA_same_value => Operation::Rule(reader.uleb()?, None),
            dw::DW_CFA_register | dw::DW_CFA_val_offset | dw::DW_CFA_val_offset_sf => {
                Operation::Rule(reader.uleb()?, reader.uleb().map(|_| None)?)
            }
            dw::DW_CFA_expression | dw::DW_CFA_val_expression => {
                Operation::Rule(reader.uleb()?, skip_block(reader).map(|()| None)?)
            }
            dw::DW_CFA_restore => Operation::Restore(operand),
            dw::DW_CFA_restore_extended => Operation::Restore(reader.uleb()?),
            dw::DW_CFA_remember_state => Operation::Remember,
            dw::DW_CFA_restore_state => Operation::Recall,
            dw::DW_CFA_GNU_args_size => reader.uleb().map(|_| Operation::ArgumentsSize)?,
            dw::DW_CFA_nop => Operation::Nop,
            _ => return None,
        })
    }
}
