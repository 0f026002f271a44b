use iced_x86::{Instruction, Mnemonic, OpKind, Register};

use crate::frames::{Frame, Rows};

/// The bytes below `rsp` that signals leave alone.
pub(super) const RED_ZONE: u32 = 128;

/// What some code does with the stack.
#[derive(Clone, Copy, Default)]
pub(crate) struct StackUse {
    /// How far below `rsp` it may keep data, if it calls nothing.
    pub red_zone: u32,
    pub moves_rsp: bool,
    /// It switches stacks or reads its return address, so it may come back from somewhere else.
    pub returns_oddly: bool,
}

impl StackUse {
    pub(super) fn note(&mut self, instruction: &Instruction, offset: u32, rows: &Rows) {
        let mnemonic = instruction.mnemonic();
        if instruction.op0_register() == Register::RSP && !matches!(mnemonic, Mnemonic::Cmp | Mnemonic::Push)
        {
            self.moves_rsp = true;
            let source = if mnemonic == Mnemonic::Lea {
                instruction.memory_base()
            } else {
                instruction.op1_register()
            };
            let adjusts = matches!(mnemonic, Mnemonic::Add | Mnemonic::Sub | Mnemonic::And);
            self.returns_oddly |= !adjusts && !matches!(source, Register::RSP | Register::RBP);
        } else if instruction.op1_register() == Register::RSP && instruction.op0_register() != Register::RBP {
            self.red_zone = RED_ZONE;
        }
        match mnemonic {
            Mnemonic::Push => self.moves_rsp = true,
            Mnemonic::Pop => self.returns_oddly |= rows.at(offset) == Frame::BARE,
            _ => {}
        }
        let displacement = instruction.memory_displacement64() as i64;
        let return_address = match (instruction.memory_base(), || rows.at(offset)) {
            (Register::RSP, frame) => {
                if let Frame::Rsp(at) = frame() {
                    Some(at)
                } else {
                    None
                }
            }
            (Register::RBP, frame) => {
                if let Frame::Rbp(at) = frame() {
                    Some(at)
                } else {
                    return;
                }
            }
            _ => return,
        };
        self.returns_oddly |=
            return_address.map(i64::from) == Some(displacement) && mnemonic != Mnemonic::Lea;
        if displacement < 0 && instruction.op0_register() != Register::RSP {
            // An array may reach below the lowest address that is named.
            let is_array = mnemonic == Mnemonic::Lea || instruction.memory_index() != Register::None;
            let depth =
                if is_array { RED_ZONE } else { displacement.unsigned_abs().min(RED_ZONE.into()) as u32 };
            self.red_zone = self.red_zone.max(depth);
        }
    }

    /// Whether a translated jump can keep its scratch at the far end of the red zone.
    pub fn leaves_scratch(&self) -> bool {
        self.red_zone <= RED_ZONE - super::translation::SCRATCH_SIZE
    }
}

pub(super) fn is_on_stack(instruction: &Instruction, frame: Frame) -> bool {
    let base = instruction.memory_base();
    let is_based = base == Register::RSP || base == Register::RBP && !matches!(frame, Frame::Rsp(_));
    is_based && instruction.memory_index() == Register::None
}

pub(super) fn is_in_red_zone(instruction: &Instruction) -> bool {
    instruction.memory_base() == Register::RSP
        && (instruction.memory_displacement64() as i64) < 0
        && instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}
