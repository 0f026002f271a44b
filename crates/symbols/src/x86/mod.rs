//! All that this crate knows of the x86-64 instruction set.

mod disassembly;
mod optimisation;
mod plt;
mod shapes;

pub(crate) use disassembly::{Disassembler, LONGEST_INSTRUCTION, Reference};
pub(crate) use optimisation::{has_frame_pointer, looks_unoptimised};
pub(crate) use plt::plt_stubs;
pub(crate) use shapes::{call_ending_at, call_targets, forwarded_to, main_of_start};

fn instructions(code: &[u8], address: u64) -> impl Iterator<Item = iced_x86::Instruction> {
    iced_x86::Decoder::with_ip(64, code, address, iced_x86::DecoderOptions::NONE).into_iter()
}
