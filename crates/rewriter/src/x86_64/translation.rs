//! Indirect jumps. Jump tables and label addresses still lead to the original code, so the copy looks up
//! each target as it runs. A function's table has an `i32` for each of its original bytes: the distance
//! from its original entry to the copy of the instruction there.
//!
//! The lookup keeps every register and the flags, and does not move `rsp`. Its scratch is the far end of the
//! red zone: `rcx` at `rsp-128`, `rax` at `rsp-120`, and the target at `rsp-112`.

use std::ops::Range;

use iced_x86::{Code, Instruction, Register};

use super::assembler::{BELOW, NOT_BELOW};
use super::body::Condition;
use crate::writer::Writer;

pub(super) const SCRATCH_SIZE: u32 = 24;

const SAVE_RCX: [u8; 5] = [0x48, 0x89, 0x4c, 0x24, 0x80];
const SAVE_RAX: [u8; 5] = [0x48, 0x89, 0x44, 0x24, 0x88];
/// `mov rcx, [rsp-128]; mov rax, [rsp-120]`
const RESTORE_REGISTERS: [u8; 10] = [0x48, 0x8b, 0x4c, 0x24, 0x80, 0x48, 0x8b, 0x44, 0x24, 0x88];
/// `lahf; seto al`
const SAVE_FLAGS: [u8; 4] = [0x9f, 0x0f, 0x90, 0xc0];
/// `add al, 127; sahf`
const RESTORE_FLAGS: [u8; 3] = [0x04, 0x7f, 0x9e];
const LEA_RAX: [u8; 3] = [0x48, 0x8d, 0x05];

pub(super) struct Translation<'t> {
    /// The original parts of the function, the one with its entry first, in the order of the table.
    pub parts: &'t [Range<u64>],
    /// A jump to the entry is a loop, and not a tail call.
    pub includes_entry: bool,
    pub keeps_flags: bool,
}

impl Translation<'_> {
    /// The code runs off its end, with all as it was, if the target lies outside the function. Gives the
    /// end of the instruction that has to be aimed at the table's entry for the returned byte.
    pub fn write(&self, out: &mut Writer, jump: &Instruction) -> (u64, u64) {
        let entry = self.parts[0].start;
        let skipped = u64::from(!self.includes_entry);
        let restore_flags: &[u8] = if self.keeps_flags { &RESTORE_FLAGS } else { &[] };
        out.put(&SAVE_RCX);
        out.put(&SAVE_RAX);
        out.with_operand_of(Code::Mov_r64_rm64, Register::RCX, jump);
        out.relative(&LEA_RAX, entry + skipped);
        if self.keeps_flags {
            out.put(&[0x48, 0xf7, 0xd0, 0x48, 0x8d, 0x4c, 0x01, 0x01]); // not rax; lea rcx, [rcx+rax+1]
            out.put(&SAVE_FLAGS);
        } else {
            out.put(&[0x48, 0x29, 0xc1]); // sub rcx, rax
        }
        let main_size = self.parts[0].end - entry - skipped;
        compare_rcx(out, main_size);
        let elsewhere = out.skip(Condition::Flags(NOT_BELOW));

        let found = out.here();
        out.put(restore_flags);
        out.relative(&LEA_RAX, out.here());
        let table_reference = out.here();
        out.put(&[0x48, 0x63, 0x0c, 0x88]); // movsxd rcx, [rax+rcx*4]
        out.relative(&LEA_RAX, entry);
        out.put(&[0x48, 0x8d, 0x04, 0x08]); // lea rax, [rax+rcx]
        out.put(&[0x48, 0x89, 0x44, 0x24, 0x90]); // mov [rsp-112], rax
        out.put(&RESTORE_REGISTERS);
        out.put(&[0x3e, 0xff, 0x64, 0x24, 0x90]); // notrack jmp [rsp-112]

        out.land(elsewhere);
        // `rcx` is the target less `base`.
        let (mut base, mut index) = (entry + skipped, main_size);
        for part in &self.parts[1..] {
            add_to_rcx(out, base, part.start);
            compare_rcx(out, part.end - part.start);
            add_to_rcx(out, index, 0);
            out.jump(Condition::Flags(BELOW), found);
            base = part.start.wrapping_sub(index);
            index += part.end - part.start;
        }
        out.put(restore_flags);
        out.put(&RESTORE_REGISTERS);
        (table_reference, skipped)
    }
}

fn compare_rcx(out: &mut Writer, size: u64) {
    out.put(&[0x48, 0x81, 0xf9]);
    out.distance(0, size);
}

/// `lea rcx, [rcx+plus-minus]`
fn add_to_rcx(out: &mut Writer, plus: u64, minus: u64) {
    out.put(&[0x48, 0x8d, 0x89]);
    out.distance(minus, plus);
}
