//! Short sequences of code that mark where a stack starts or was interrupted.

use iced_x86::{FlowControl, Instruction, Mnemonic};

use super::CodeSlice;
use super::code::{MachineCode, decoder};
use crate::{Cut, Memory, Register, Registers};

const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
/// `xor rbp, rbp`, with which only musl starts a program.
const MUSL_OPENING: &[u8] = b"\x48\x31\xed";
const SYSCALL: &[u8] = b"\x0f\x05";
/// `mov rax, 15` and `mov eax, 15`: the number of `rt_sigreturn`.
const SIGRETURN_NUMBERS: [&[u8]; 2] = [b"\x48\xc7\xc0\x0f\0\0\0", b"\xb8\x0f\0\0\0"];

/// Known by its bytes, because musl's trampoline has no unwind entry and Go's has a wrong one.
pub fn is_signal_return(code: &impl MachineCode, address: u64) -> bool {
    SIGRETURN_NUMBERS.iter().any(|number| {
        let whole = [number, SYSCALL].concat();
        let starts = [address, address.wrapping_sub(number.len() as u64)];
        starts.iter().any(|&start| code.bytes(start, whole.len()) == whole)
    })
}

/// The registers in the kernel's `ucontext`, which the trampoline finds at its stack pointer.
pub fn interrupted_registers(trampoline: &Registers, memory: &mut impl Memory) -> Result<Registers, Cut> {
    use Register as R;
    const MCONTEXT_OFFSET: u64 = 40;
    #[rustfmt::skip]
    const ORDER: [Register; 17] = [
        R::R8, R::R9, R::R10, R::R11, R::R12, R::R13, R::R14, R::R15,
        R::RDI, R::RSI, R::FP, R::RBX, R::RDX, R::RAX, R::RCX, R::SP, R::IP,
    ];
    let context = trampoline.get(R::SP).ok_or(Cut::UnknownRegister)?.wrapping_add(MCONTEXT_OFFSET);
    let read = |(register, index): (Register, u64)| {
        memory.read(context.wrapping_add(8 * index)).map(|value| (register, value)).ok_or(Cut::OutOfReach)
    };
    ORDER.into_iter().zip(0..).map(read).collect()
}

/// glibc's `__start_context`, the return address of a `makecontext` fiber: `mov rsp, rbx; mov rdi, [rsp]`.
pub fn is_context_start(code: &impl MachineCode, address: u64) -> bool {
    let bytes = code.bytes(address, 16);
    bytes.strip_prefix(ENDBR64).unwrap_or(&bytes).starts_with(b"\x48\x89\xdc\x48\x8b\x3c\x24")
}

/// Whether `address` is in the straight run of code at a program's entry. ld.so's has no unwind entry.
pub fn is_process_start(code: &impl MachineCode, entry: u64, address: u64) -> bool {
    const MAX_LENGTH: usize = 128;
    // `xor ebp, ebp`, musl's, and `mov rdi, rsp`. A library's entry often points at unrelated code.
    const OPENINGS: [&[u8]; 3] = [b"\x31\xed", MUSL_OPENING, b"\x48\x89\xe7"];
    let bytes = code.bytes(entry, MAX_LENGTH);
    let body = bytes.strip_prefix(ENDBR64).unwrap_or(&bytes);
    let goes_on = |instruction: &Instruction| {
        matches!(
            instruction.flow_control(),
            FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall
        ) && instruction.mnemonic() != Mnemonic::Hlt
            && instruction.mnemonic() != Mnemonic::Nop
    };
    let last = decoder(&bytes, entry).into_iter().find(|instruction| !goes_on(instruction));
    OPENINGS.iter().any(|opening| body.starts_with(opening))
        && last.is_some_and(|last| (entry..=last.ip()).contains(&address))
}

/// Whether `address` is where musl's call to `main`, or to a thread's function, returns. musl has no unwind
/// tables, and these frames have no epilogue either: they hand the result straight to an exit.
pub fn is_musl_start(code: &impl MachineCode, entry: u64, address: u64) -> bool {
    // `mov edi, eax` or `mov rdi, rax`, then a direct call.
    const HAND_ON: [&[u8]; 2] = [b"\x89\xc7\xe8", b"\x48\x89\xc7\xe8"];
    code.bytes(entry, MUSL_OPENING.len()) == MUSL_OPENING
        && HAND_ON.iter().any(|bytes| code.bytes(address, bytes.len()) == *bytes)
        && calls_ending_at(code, address).any(|call| call.flow_control() == FlowControl::IndirectCall)
        && super::row_from_epilogue(code, address, true).is_none()
}

/// Whether the bytes before `address` can be read as a call.
pub fn follows_call(code: &impl MachineCode, address: u64) -> bool {
    calls_ending_at(code, address).next().is_some()
}

fn calls_ending_at(code: &impl MachineCode, address: u64) -> impl Iterator<Item = Instruction> {
    let readings = (2..=8).filter_map(move |length| code.instruction(address.checked_sub(length)?));
    readings.filter(move |instruction| {
        instruction.mnemonic() == Mnemonic::Call && instruction.next_ip() == address
    })
}

/// The place and the target of whatever reads as a direct call. Nothing is decoded, so some are other bytes.
pub fn direct_calls(code: CodeSlice<'_>) -> impl Iterator<Item = (u64, u64)> {
    relative_operands(code, |&[opcode]| opcode == 0xe8)
}

/// The places that take the address of `target`.
pub fn references(code: CodeSlice<'_>, target: u64) -> impl Iterator<Item = u64> {
    let loads = relative_operands(code, |&[opcode, operands]| opcode == 0x8d && operands & 0xc7 == 0x05);
    loads.filter_map(move |(place, address)| (address == target).then_some(place))
}

fn relative_operands<const N: usize>(
    code: CodeSlice<'_>,
    is_opcode: impl Fn(&[u8; N]) -> bool,
) -> impl Iterator<Item = (u64, u64)> {
    code.bytes.windows(N + 4).zip(code.start..).filter_map(move |(bytes, place)| {
        bytes.first_chunk().filter(|opcode| is_opcode(opcode))?;
        let distance = i32::from_le_bytes(*bytes.last_chunk()?);
        Some((place, (place + bytes.len() as u64).wrapping_add_signed(distance.into())))
    })
}
