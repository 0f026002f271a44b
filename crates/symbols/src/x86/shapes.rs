//! What a piece of code is, told from its instructions.

use iced_x86::{Code, FlowControl, Instruction, Mnemonic, OpKind, Register};
use vesper_image::{Image, ImageAddress};

use super::instructions;

/// If this is glibc's `_start`: the address of `main`, which it passes to `__libc_start_main`.
pub(crate) fn main_of_start(code: &[u8], address: u64) -> Option<u64> {
    let start: Vec<_> =
        instructions(code, address).skip_while(|first| first.mnemonic() == Mnemonic::Endbr64).collect();
    let halt = start.iter().position(|instruction| instruction.mnemonic() == Mnemonic::Hlt)?;
    let [clear_frame, _, take_argc, .., load, call] = &start[..halt] else { return None };
    let is = |instruction: &Instruction, mnemonic, register| {
        instruction.mnemonic() == mnemonic && instruction.op0_register() == register
    };
    let is_start = is(clear_frame, Mnemonic::Xor, Register::EBP)
        && is(take_argc, Mnemonic::Pop, Register::RSI)
        && matches!(load.op0_register(), Register::RDI | Register::EDI)
        && call.mnemonic() == Mnemonic::Call;
    match load.mnemonic() {
        Mnemonic::Lea if is_start && load.is_ip_rel_memory_operand() => Some(load.ip_rel_memory_address()),
        Mnemonic::Mov if is_start => load.try_immediate(1).ok(),
        _ => None,
    }
}

/// Where a function jumps to, if it does so without a choice or a call on the way.
pub(crate) fn forwarded_to(code: &[u8], address: u64) -> Option<u64> {
    let branch =
        instructions(code, address).find(|instruction| instruction.flow_control() != FlowControl::Next)?;
    let is_direct_jump = branch.mnemonic() == Mnemonic::Jmp && branch.op0_kind() == OpKind::NearBranch64;
    is_direct_jump.then(|| branch.near_branch64())
}

pub(crate) fn call_targets(code: &[u8], address: u64) -> impl Iterator<Item = u64> {
    let calls = instructions(code, address).filter(|instruction| instruction.code() == Code::Call_rel32_64);
    calls.map(|call| call.near_branch64())
}

/// The target of a direct call, if the bytes that end with this address can be one.
pub(crate) fn call_ending_at(image: &Image, last_byte: u64) -> Option<u64> {
    const LENGTH: usize = 5;
    let start = last_byte.checked_sub(LENGTH as u64 - 1)?;
    call_targets(&image.read(ImageAddress(start), LENGTH), start).next()
}
