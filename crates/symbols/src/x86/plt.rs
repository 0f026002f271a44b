use std::ops::Range;

use iced_x86::{Code, Mnemonic};

use super::instructions;

pub(crate) struct Stub {
    pub addresses: Range<u64>,
    /// The slot that it jumps through.
    pub slot: Option<u64>,
    /// The index that it passes to the loader. With `-fcf-protection` a stub comes in two halves, and
    /// the lazy half has only this.
    pub relocation: Option<u32>,
}

/// Splits a PLT section. Each linker has its own sizes and headers, but every stub ends with a jump and
/// padding, and starts at a multiple of 8. The lazy tail of a classic stub follows its jump at offset 6.
pub(crate) fn plt_stubs(code: &[u8], address: u64) -> Vec<Stub> {
    let mut stubs: Vec<Stub> = Vec::new();
    let mut after_jump = true;
    for instruction in instructions(code, address) {
        let padding = matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3);
        if after_jump && !padding && instruction.ip() % 8 == 0 {
            stubs.push(Stub { addresses: instruction.ip()..instruction.ip(), slot: None, relocation: None });
        }
        after_jump = instruction.mnemonic() == Mnemonic::Jmp || (after_jump && padding);
        let Some(stub) = stubs.last_mut() else { continue };
        stub.addresses.end = instruction.next_ip();
        if instruction.is_ip_rel_memory_operand() {
            stub.slot = Some(instruction.ip_rel_memory_address());
        } else if instruction.code() == Code::Pushq_imm32 {
            stub.relocation = Some(instruction.immediate32to64() as u32);
        }
    }
    stubs
}
