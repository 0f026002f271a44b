//! Runs call frame instructions, for the CFA, `rbp` and the return address alone.

use super::SIGNAL_RSP;
use super::reader::Reader;
use super::step::{Cfa, SavedFp, Step};

const RBP: u64 = 6;
const RSP: u64 = 7;
const RETURN_ADDRESS: u64 = 16;

const DW_OP_DEREF: u8 = 0x06;
const DW_OP_BREG_RBP: u8 = 0x76;
const DW_OP_BREG_RSP: u8 = 0x77;

/// Compilers remember one row at a time, and the rewriter adds one.
const MOST_REMEMBERED: usize = 3;

#[derive(Clone, Copy)]
enum ReturnAddress {
    BelowCfa,
    Undefined,
    Elsewhere,
}

#[derive(Clone, Copy)]
struct Row {
    cfa: Cfa,
    offset: i32,
    saved_fp: SavedFp,
    fp_offset: i16,
    return_address: ReturnAddress,
}

pub struct Program {
    data_alignment: i8,
    address: u64,
    row: Row,
    remembered: [Row; MOST_REMEMBERED],
    depth: u8,
}

impl Program {
    pub fn new(data_alignment: i8, address: u64) -> Program {
        let row = Row {
            cfa: Cfa::Unknown,
            offset: 0,
            saved_fp: SavedFp::Same,
            fp_offset: 0,
            return_address: ReturnAddress::Elsewhere,
        };
        Program { data_alignment, address, row, remembered: [row; _], depth: 0 }
    }

    /// From `location` up to the row that holds the address.
    #[inline(always)]
    pub fn run(&mut self, reader: &mut Reader, mut location: u64) -> Option<()> {
        while reader.at < reader.end && location <= self.address {
            location += self.execute(reader)?;
        }
        Some(())
    }

    pub fn step(&self) -> Option<Step> {
        let Row { cfa, offset, saved_fp, fp_offset, return_address } = self.row;
        let cfa = match return_address {
            ReturnAddress::Undefined => Cfa::Root,
            ReturnAddress::Elsewhere if cfa != Cfa::Signal => return None,
            _ => cfa,
        };
        Some(Step { cfa, offset, saved_fp, fp_offset, ..Step::CUT })
    }

    /// Gives how far the instruction advances.
    #[inline(always)]
    fn execute(&mut self, reader: &mut Reader) -> Option<u64> {
        let (byte, alignment) = (reader.u8()?, i64::from(self.data_alignment));
        let operand = u64::from(byte & 0x3f);
        let unsigned = |reader: &mut Reader| (reader.uleb()? as i64).checked_mul(alignment);
        let signed = |reader: &mut Reader| reader.sleb()?.checked_mul(alignment);
        match byte {
            0x40..0x80 => return Some(operand), // advance_loc
            0x02 => return reader.u8().map(u64::from),
            0x03 => return reader.bytes().map(|bytes| u16::from_le_bytes(bytes).into()),
            0x04 => return reader.u32().map(u64::from),

            0x80..0xc0 => self.save(operand, unsigned(reader)?), // offset
            0x05 => self.save(reader.uleb()?, unsigned(reader)?),
            0x11 => self.save(reader.uleb()?, signed(reader)?),
            // No CIE for this machine saves `rbp`, or has the return address anywhere else.
            0xc0.. => self.set(operand, SavedFp::Same, ReturnAddress::BelowCfa), // restore
            0x06 => self.set(reader.uleb()?, SavedFp::Same, ReturnAddress::BelowCfa),
            0x07 => self.set(reader.uleb()?, SavedFp::Lost, ReturnAddress::Undefined), // undefined
            0x08 => self.set(reader.uleb()?, SavedFp::Same, ReturnAddress::Elsewhere), // same_value
            // register, val_offset and val_offset_sf
            0x09 | 0x14 | 0x15 => {
                self.set(reader.uleb()?, SavedFp::Lost, ReturnAddress::Elsewhere);
                reader.uleb()?;
            }
            // expression and val_expression
            0x10 | 0x16 => {
                let register = reader.uleb()?;
                let end = reader.uleb()?.checked_add(reader.at)?;
                self.set(register, SavedFp::Lost, ReturnAddress::Elsewhere);
                if (byte, register, reader.u8()) == (0x10, RBP, Some(DW_OP_BREG_RBP))
                    && let Ok(offset) = i16::try_from(reader.sleb()?)
                    && reader.at == end
                {
                    (self.row.saved_fp, self.row.fp_offset) = (SavedFp::FromRbp, offset);
                }
                reader.at = end;
            }

            0x0c => self.define(base(reader.uleb()?), reader.uleb()? as i64)?, // def_cfa
            0x12 => self.define(base(reader.uleb()?), signed(reader)?)?,
            0x0d => self.row.cfa = base(reader.uleb()?), // def_cfa_register
            0x0e => self.define(self.row.cfa, reader.uleb()? as i64)?, // def_cfa_offset
            0x13 => self.define(self.row.cfa, signed(reader)?)?,
            // def_cfa_expression
            0x0f => {
                let end = reader.uleb()?.checked_add(reader.at)?;
                let known = self.cfa_expression(reader).filter(|_| reader.at == end);
                let (cfa, offset) = known.unwrap_or((Cfa::Unknown, 0));
                self.define(cfa, offset)?;
                reader.at = end;
            }

            // remember_state and restore_state
            0x0a => {
                *self.remembered.get_mut(usize::from(self.depth))? = self.row;
                self.depth += 1;
            }
            0x0b => {
                self.depth = self.depth.checked_sub(1)?;
                self.row = *self.remembered.get(usize::from(self.depth))?;
            }
            0x2e => _ = reader.uleb()?, // GNU_args_size
            0x00 => {}
            _ => return None,
        }
        Some(0)
    }

    /// Knows those of a realigned stack, of a signal and of a PLT.
    fn cfa_expression(&self, reader: &mut Reader) -> Option<(Cfa, i64)> {
        match (reader.u8()?, reader.sleb()?, reader.u8()?) {
            (DW_OP_BREG_RBP, offset, DW_OP_DEREF) => Some((Cfa::AtRbp, offset)),
            (DW_OP_BREG_RSP, offset, DW_OP_DEREF) if offset as u64 == SIGNAL_RSP => Some((Cfa::Signal, 0)),
            // rsp + 8 + ((rip & 15) >= PUSHED) * 8
            (DW_OP_BREG_RSP, 8, 0x80) => match reader.bytes()? {
                [0, 0x3f, 0x1a, pushed @ 0x30..0x40, 0x2a, 0x33, 0x24, 0x22] => {
                    Some((Cfa::Rsp, if self.address & 15 >= u64::from(pushed & 15) { 16 } else { 8 }))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn define(&mut self, cfa: Cfa, offset: i64) -> Option<()> {
        (self.row.cfa, self.row.offset) = (cfa, offset.try_into().ok()?);
        Some(())
    }

    fn save(&mut self, register: u64, offset: i64) {
        match (register, i16::try_from(offset)) {
            (RBP, Ok(offset)) => (self.row.saved_fp, self.row.fp_offset) = (SavedFp::FromCfa, offset),
            (RETURN_ADDRESS, Ok(-8)) => self.row.return_address = ReturnAddress::BelowCfa,
            _ => self.set(register, SavedFp::Lost, ReturnAddress::Elsewhere),
        }
    }

    /// Applies whichever of the two rules is the register's.
    fn set(&mut self, register: u64, saved_fp: SavedFp, return_address: ReturnAddress) {
        match register {
            RBP => self.row.saved_fp = saved_fp,
            RETURN_ADDRESS => self.row.return_address = return_address,
            _ => {}
        }
    }
}

fn base(register: u64) -> Cfa {
    match register {
        RSP => Cfa::Rsp,
        RBP => Cfa::Rbp,
        _ => Cfa::Unknown,
    }
}
