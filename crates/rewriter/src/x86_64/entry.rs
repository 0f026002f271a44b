//! The jump that replaces a function's first bytes.

use iced_x86::{FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, Register};

use super::decoder;
use super::stack_use::is_in_red_zone;

pub(crate) const JUMP_SIZE: u64 = 5;

pub(crate) fn entry_jump(from: u64, to: u64) -> [u8; JUMP_SIZE as usize] {
    let [a, b, c, d] = (to.wrapping_sub(from + JUMP_SIZE) as u32).to_le_bytes();
    [0xe9, a, b, c, d]
}

/// Whether the first `count` bytes belong to instructions that compilers and linkers fill gaps with.
pub(crate) fn is_padding(gap: &[u8], count: u64) -> bool {
    let mut filler =
        decoder(gap, 0).into_iter().take_while(|of| matches!(of.mnemonic(), Mnemonic::Nop | Mnemonic::Int3));
    filler.any(|instruction| instruction.next_ip() >= count)
}

/// Whether the code starts by reading something below `rsp`, as the cold part of a leaf may.
pub(crate) fn reads_red_zone(code: &[u8]) -> bool {
    for instruction in decoder(code, 0) {
        if is_in_red_zone(&instruction) && instruction.mnemonic() != Mnemonic::Lea {
            let mut factory = InstructionInfoFactory::new();
            return factory
                .info(&instruction)
                .used_memory()
                .iter()
                .all(|used| used.access() != OpAccess::Write);
        }
        let goes_on =
            matches!(instruction.flow_control(), FlowControl::Next | FlowControl::ConditionalBranch);
        if !goes_on || instruction.is_stack_instruction() || instruction.op0_register() == Register::RSP {
            break;
        }
    }
    false
}
