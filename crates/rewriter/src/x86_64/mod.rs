//! All that is known of the instruction set.

mod assembler;
mod body;
mod copier;
mod decoder;
mod entry;
mod plt;
mod recent;
mod sighting;
mod sites;
mod stack_use;
mod stub;
mod translation;

pub(crate) use body::{Action, Body, Callee, Step};
pub(crate) use copier::{CopiedPart, Copier, Copies};
pub(crate) use decoder::{BodyDecoder, References};
pub(crate) use entry::{JUMP_SIZE, entry_jump, is_padding, reads_red_zone};
pub(crate) use plt::is_plt;
pub use sighting::{LONGEST_SITE, ends_in_site};
pub(crate) use sites::Sites;
pub(crate) use stub::{ALLOCATOR, Hook, Import, Initialiser, STUB_IMPORTS, Standing, Stub};

const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];

fn decoder(bytes: &[u8], address: u64) -> iced_x86::Decoder<'_> {
    iced_x86::Decoder::with_ip(64, bytes, address, iced_x86::DecoderOptions::NONE)
}

/// How many bytes at the start of `code` have to stay first, for indirect branch tracking.
fn landing_size(code: &[u8]) -> u32 {
    if code.starts_with(&ENDBR64) { ENDBR64.len() as u32 } else { 0 }
}
