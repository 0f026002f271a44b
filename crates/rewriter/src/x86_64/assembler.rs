//! The few instructions that the rewriter writes itself.

use iced_x86::{Encoder, Instruction};

use super::body::{Condition, Step};
use crate::writer::Writer;

pub(super) const EQUAL: u8 = 0x4;
pub(super) const NOT_EQUAL: u8 = 0x5;
pub(super) const BELOW: u8 = 0x2;
pub(super) const NOT_BELOW: u8 = 0x3;

pub(super) const CALL: [u8; 1] = [0xe8];
pub(super) const INT3: u8 = 0xcc;

const NOPS: [&[u8]; 9] = [
    &[],
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0x00],
    &[0x0f, 0x1f, 0x40, 0x00],
    &[0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00],
    &[0x0f, 0x1f, 0x80, 0x00, 0x00, 0x00, 0x00],
    &[0x0f, 0x1f, 0x84, 0x00, 0x00, 0x00, 0x00, 0x00],
];

/// A forward jump that has yet to learn its target.
#[must_use]
pub(super) struct Gap {
    end: u64,
    is_short: bool,
}

impl Writer {
    /// An instruction that ends in a 32-bit displacement from its own end.
    pub(super) fn relative(&mut self, head: &[u8], target: u64) {
        self.put(head);
        self.distance(self.here() + 4, target);
    }

    /// Writes a jump with a displacement of zero.
    pub(super) fn jump_opcode(&mut self, condition: Condition, is_short: bool) {
        match (condition, is_short) {
            (Condition::Flags(code), true) => self.put(&[0x70 | code, 0]),
            (Condition::Flags(code), false) => self.put(&[0x0f, 0x80 | code, 0, 0, 0, 0]),
            (_, true) => self.put(&[0xeb, 0]),
            (_, false) => self.put(&[0xe9, 0, 0, 0, 0]),
        }
    }

    pub(super) fn jump(&mut self, condition: Condition, target: u64) {
        self.jump_opcode(condition, false);
        self.aim(self.here(), target);
    }

    /// Sets the 32-bit displacement of the instruction that ends at `end`.
    pub(super) fn aim(&mut self, end: u64, target: u64) {
        self.set_distance(end - 4, end, target);
    }

    /// Jumps over no more than 127 bytes.
    pub(super) fn skip(&mut self, condition: Condition) -> Gap {
        self.jump_opcode(condition, true);
        Gap { end: self.here(), is_short: true }
    }

    pub(super) fn skip_far(&mut self, condition: Condition) -> Gap {
        self.jump_opcode(condition, false);
        Gap { end: self.here(), is_short: false }
    }

    pub(super) fn land(&mut self, gap: Gap) {
        if gap.is_short {
            let distance =
                i8::try_from(self.here() - gap.end).expect("a skip is over a short, fixed sequence");
            self.set(gap.end - 1, &distance.to_le_bytes());
        } else {
            self.aim(gap.end, self.here());
        }
    }

    /// Aligns with instructions that do nothing.
    pub(super) fn align_running(&mut self, alignment: u64) {
        while let missing @ 1.. = self.here().next_multiple_of(alignment) - self.here() {
            self.put(NOPS[missing.min(8) as usize]);
        }
    }

    /// Writes the step's own instruction, still referring to the same address.
    pub(super) fn relocated(&mut self, bytes: &[u8], step: &Step) {
        let start = self.here();
        self.put(bytes);
        if step.field != 0 {
            self.set_distance(start + u64::from(step.field), self.here(), step.operand);
        }
    }

    /// Writes `code register, OPERAND`, with the operand of an indirect branch.
    pub(super) fn with_operand_of(
        &mut self,
        code: iced_x86::Code,
        register: iced_x86::Register,
        branch: &Instruction,
    ) {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        instruction.set_op0_register(register);
        instruction.set_op1_kind(branch.op0_kind());
        instruction.set_op1_register(branch.op0_register());
        instruction.set_segment_prefix(branch.segment_prefix());
        instruction.set_memory_base(branch.memory_base());
        instruction.set_memory_index(branch.memory_index());
        instruction.set_memory_index_scale(branch.memory_index_scale());
        instruction.set_memory_displacement64(branch.memory_displacement64());
        instruction.set_memory_displ_size(branch.memory_displ_size());
        let mut encoder = Encoder::new(64);
        // The operand was just decoded, so only its distance can be at fault.
        self.overflowed |= encoder.encode(&instruction, self.here()).is_err();
        self.put(&encoder.take_buffer());
    }
}
