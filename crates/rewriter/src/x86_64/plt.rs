use iced_x86::{Code, Instruction, Mnemonic, Register};

use super::decoder;

const LONGEST_STUB: usize = 16;

/// The GOT slot that a PLT stub jumps through. mold's stubs first load their index.
pub(super) fn stub_slot(code: &[u8], address: u64) -> Option<u64> {
    let is_preamble = |of: &Instruction| {
        of.code() == Code::Endbr64 || of.code() == Code::Mov_r32_imm32 && of.op0_register() == Register::R11D
    };
    let stub = decoder(&code[..code.len().min(LONGEST_STUB)], address);
    stub.into_iter()
        .find(|of| !is_preamble(of))
        .filter(jumps_through_slot)
        .map(|of| of.ip_rel_memory_address())
}

/// For a file without section names: whether an FDE covers a PLT. A function that is nothing but a jump
/// through the GOT differs from a stub in having no padding.
pub(crate) fn is_plt(code: &[u8], address: u64) -> bool {
    let (mut jumps, mut pads) = (false, false);
    for instruction in decoder(code, address) {
        match instruction.mnemonic() {
            Mnemonic::Jmp => jumps |= jumps_through_slot(&instruction),
            Mnemonic::Nop => pads = true,
            Mnemonic::Push if instruction.op0_register() == Register::None => {}
            Mnemonic::Endbr64 => {}
            _ => return false,
        }
    }
    jumps && pads && code.len().is_multiple_of(8)
}

fn jumps_through_slot(instruction: &Instruction) -> bool {
    instruction.code() == Code::Jmp_rm64 && instruction.memory_base() == Register::RIP
}
