//! The `.vsp` format. `docs/format.md` describes it byte by byte.

mod allowance;
mod chunk;
#[cfg(test)]
mod manual;
mod reader;
mod replacement;
#[cfg(test)]
mod tests;
mod wire;
mod writer;

pub use reader::{Damage, Opened, ReadError, holds_other_data, looks_like_profile, open, read};
pub use replacement::Replacement;
pub use writer::{Writer, save, write};

/// The line ends and the high bit show a file that was sent as text.
const MAGIC: [u8; 12] = *b"\x89VESPER\r\n\x1a\n\0";

pub const FORMAT_VERSION: u32 = 1;
