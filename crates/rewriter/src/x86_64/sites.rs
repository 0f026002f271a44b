//! The probe sites, as [`vesper_protocol::probes`] lays them down. None moves `rsp`, so the unwind rules
//! of the instruction beside a site hold all through it.

use std::mem::offset_of;

use iced_x86::{Code, Instruction, OpKind, Register};
use vesper_protocol::probes::Slots;

use super::assembler::EQUAL;
use super::body::Condition;
use crate::frames::Frame;
use crate::writer::Writer;

/// `mov [rsp-16], r11`
const SAVE_R11: [u8; 5] = [0x4c, 0x89, 0x5c, 0x24, 0xf0];
/// `mov r11, [rsp-16]`
const RESTORE_R11: [u8; 5] = [0x4c, 0x8b, 0x5c, 0x24, 0xf0];

#[derive(Clone, Copy)]
pub(super) enum Site {
    Enter(u32),
    Leave,
    Call(u32),
    Tail(u32),
    Resume(Frame),
    Control(u32),
    ControlLater(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Sites {
    pub gate: u64,
    /// The address of the module's [`Slots`].
    pub slots: u64,
}

impl Sites {
    pub(super) fn write(self, out: &mut Writer, site: Site) {
        let slot = self.slots + site.slot_offset() as u64;
        let tested = if matches!(site, Site::Control(_) | Site::ControlLater(_)) { slot } else { self.gate };
        // cmp qword [rip+tested], 0
        out.put(&[0x48, 0x83, 0x3d]);
        out.distance(out.here() + 5, tested);
        out.u8(0);
        let over = out.skip(Condition::Flags(EQUAL));
        if !matches!(site, Site::Leave) {
            out.put(&SAVE_R11);
        }
        match site {
            Site::Leave => {}
            Site::Enter(key)
            | Site::Call(key)
            | Site::Tail(key)
            | Site::Control(key)
            | Site::ControlLater(key) => {
                out.put(&[0x41, 0xbb]); // mov r11d, key
                out.u32(key);
            }
            Site::Resume(Frame::Rsp(offset)) => lea_r11(out, &[0x1c, 0x24], offset),
            Site::Resume(Frame::Rbp(offset)) => lea_r11(out, &[0x1d], offset),
            Site::Resume(Frame::Unknown) => out.put(&[0x45, 0x31, 0xdb]), // xor r11d, r11d
        }
        out.relative(&[0xff, 0x15], slot); // call [rip+slot]
        out.land(over);
    }
}

/// Sets the zero flag if the GOT slot holds the target of the indirect branch.
pub(super) fn compare_target(out: &mut Writer, branch: &Instruction, slot: u64) {
    if branch.op0_kind() == OpKind::Register {
        // cmp register, [rip+slot]
        let number = branch.op0_register().number() as u8;
        out.relative(&[0x48 | number >> 3 << 2, 0x3b, (number & 7) << 3 | 5], slot);
    } else {
        out.put(&SAVE_R11);
        out.relative(&[0x4c, 0x8b, 0x1d], slot); // mov r11, [rip+slot]
        out.with_operand_of(Code::Cmp_r64_rm64, Register::R11, branch);
        out.put(&RESTORE_R11);
    }
}

impl Site {
    fn slot_offset(self) -> usize {
        match self {
            Site::Enter(_) => offset_of!(Slots, enter),
            Site::Leave => offset_of!(Slots, leave),
            Site::Call(_) => offset_of!(Slots, call),
            Site::Tail(_) => offset_of!(Slots, tail),
            Site::Resume(_) => offset_of!(Slots, resume),
            Site::Control(_) => offset_of!(Slots, control),
            Site::ControlLater(_) => offset_of!(Slots, control_later),
        }
    }
}

/// `base` is the ModRM byte without its size bits, and any SIB byte.
fn lea_r11(out: &mut Writer, base: &[u8], offset: i32) {
    let is_short = i8::try_from(offset).is_ok();
    out.put(&[0x4c, 0x8d, base[0] | if is_short { 0x40 } else { 0x80 }]);
    out.put(&base[1..]);
    out.put(&offset.to_le_bytes()[..if is_short { 1 } else { 4 }]);
}
