//! The unwind information of Windows, which .NET keeps for its methods on Linux too.

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind, Register as Iced};
use vesper_image::{CfaRule, RegisterRule, UnwindRow};

use super::code::{CodeSlice, MachineCode, as_register_move};
use crate::Register;

/// In the order of the instruction set, which Windows keeps and DWARF does not.
#[rustfmt::skip]
const REGISTERS: [Register; 16] = [
    Register::RAX, Register::RCX, Register::RDX, Register::RBX, Register::SP, Register::FP, Register::RSI,
    Register::RDI, Register::R8, Register::R9, Register::R10, Register::R11, Register::R12, Register::R13,
    Register::R14, Register::R15,
];

const PUSH: u8 = 0;
const ALLOCATE_LARGE: u8 = 1;
const ALLOCATE_SMALL: u8 = 2;
const SET_FRAME: u8 = 3;
const SAVE: u8 = 4;
const SAVE_FAR: u8 = 5;
const SAVE_VECTOR: u8 = 8;
const SAVE_VECTOR_FAR: u8 = 9;
/// .NET's own, for frames that Windows would not allow.
const SET_FRAME_LARGE: u8 = 11;

/// A frame that is being taken down.
struct Teardown {
    base: Register,
    /// How far the stack pointer has come from the base register's value.
    height: i64,
    saved: Vec<(Register, Option<i64>)>,
}

impl Teardown {
    fn new() -> Teardown {
        Teardown { base: Register::SP, height: 0, saved: Vec::new() }
    }

    fn pop(&mut self, register: Register) {
        self.saved.push((register, Some(self.height)));
        self.height += 8;
    }

    fn leave(mut self) -> UnwindRow {
        self.pop(Register::IP);
        let rule = |slot| RegisterRule::Offset(slot - self.height);
        let rules = self
            .saved
            .iter()
            .map(|(register, slot)| (register.0, slot.map_or(RegisterRule::Undefined, rule)));
        let cfa = CfaRule::Register { register: self.base.0, offset: self.height };
        UnwindRow { cfa, registers: rules.collect(), signal_frame: false }
    }
}

/// Undoes as much of the prologue as has run before `offset`.
pub fn row_from_unwind_info(info: &[u8], offset: u64) -> Option<UnwindRow> {
    let (&[version, _prologue, count, frame_register], codes) = info.split_first_chunk()?;
    let mut codes = codes.as_chunks::<2>().0.get(..count.into()).filter(|_| version & 7 == 1)?.iter();
    let mut frame = Teardown::new();
    while let Some(&[end, code]) = codes.next() {
        let (operation, detail) = (code & 15, code >> 4);
        let mut slot = || codes.next().map(|slot| i64::from(u16::from_le_bytes(*slot)));
        let operand = match (operation, detail) {
            (ALLOCATE_LARGE, 0) | (SAVE | SAVE_VECTOR, _) => slot()? * 8,
            (ALLOCATE_LARGE | SAVE_FAR | SAVE_VECTOR_FAR | SET_FRAME_LARGE, _) => slot()? | slot()? << 16,
            (ALLOCATE_SMALL, _) => i64::from(detail) * 8 + 8,
            (SET_FRAME, _) => i64::from(frame_register >> 4),
            (PUSH, _) => 0,
            _ => return None,
        };
        match operation {
            _ if u64::from(end) > offset => {}
            PUSH => frame.pop(REGISTERS[usize::from(detail)]),
            ALLOCATE_LARGE | ALLOCATE_SMALL => frame.height += operand,
            SET_FRAME | SET_FRAME_LARGE => {
                (frame.base, frame.height) = (REGISTERS[usize::from(frame_register & 15)], -16 * operand);
            }
            // The frame pointer is always pushed, and no frame is found through another register.
            SAVE | SAVE_FAR => frame.saved.push((REGISTERS[usize::from(detail)], None)),
            _ => {}
        }
    }
    Some(frame.leave())
}

/// The information describes no epilogue. One is known by its form: pops, then a return or a tail call.
pub fn row_in_epilogue(method: CodeSlice, mut address: u64) -> Option<UnwindRow> {
    let mut frame = Teardown::new();
    loop {
        let instruction = method.instruction(address)?;
        address = instruction.next_ip();
        match (instruction.flow_control(), as_register_move(&instruction)) {
            (_, Some((Iced::RSP, Iced::RSP, amount @ 0..))) => frame.height += amount,
            _ if instruction.mnemonic() == Mnemonic::Pop && instruction.op0_register().is_gpr64() => {
                frame.pop(REGISTERS[instruction.op0_register().number()]);
            }
            (FlowControl::Return, _) => return Some(frame.leave()),
            (FlowControl::UnconditionalBranch | FlowControl::IndirectBranch, _) => {
                return (frame.height > 0 || is_tail_call(method, &instruction)).then(|| frame.leave());
            }
            _ => return None,
        }
    }
}

/// A switch jumps through a register too. The compiler marks a tail call with a needless `REX.W`.
fn is_tail_call(method: CodeSlice, jump: &Instruction) -> bool {
    match jump.op0_kind() {
        OpKind::NearBranch64 => !method.contains(jump.near_branch_target()),
        _ => jump.is_ip_rel_memory_operand() || matches!(method.bytes(jump.ip(), 1)[..], [0x48..=0x4f]),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn cfa(row: Option<UnwindRow>) -> Option<(Register, i64)> {
        let CfaRule::Register { register, offset } = row?.cfa else { return None };
        Some((Register(register), offset))
    }

    #[test]
    fn a_prologue_is_undone_as_far_as_it_has_run() {
        // push rbp; sub rsp, 0x50
        let heights = [0, 1, 4, 5, 300]
            .map(|offset| cfa(row_from_unwind_info(b"\x19\x05\x02\0\x05\x92\x01\x50", offset)));
        assert_eq!(heights, [8, 16, 16, 96, 96].map(|height| Some((Register::SP, height))));
    }

    #[test]
    fn only_jumps_that_leave_the_method_end_an_epilogue() {
        let height =
            |bytes| cfa(row_in_epilogue(CodeSlice { start: 0x1000, bytes }, 0x1000)).map(|cfa| cfa.1);
        assert_eq!(height(b"\x5b\x5d\xc3"), Some(24));
        assert_eq!(height(b"\x48\xff\xe0"), Some(8));
        assert_eq!(height(b"\xe9\0\x10\0\0"), Some(8));
        assert_eq!(height(b"\xff\xe0"), None);
        assert_eq!(height(b"\xeb\0\xc3"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_codes_give_no_row_or_one_with_a_return_address(codes: [u8; 12], count in 0..8u8, offset in 0..300u64) {
            if let Some(row) = row_from_unwind_info(&[&[1, 0, count, 5], &codes[..]].concat(), offset) {
                prop_assert_eq!(row.registers.last(), Some(&(Register::IP.0, RegisterRule::Offset(-8))));
            }
        }
    }
}
