//! How far a file may unpack. The reader refuses one that was made to exhaust memory, and the writer pads a profile
//! that packs too well, so the two must count alike.

use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

/// A real profile unpacks to a few times its size.
const MAX_EXPANSION: usize = 200;
const FREE_EXPANSION: usize = 16 << 20;
/// In memory a number of one byte takes eight, and a record of two bytes up to two hundred.
const RECORD_WEIGHT: usize = 24;
/// Of the strings in `ProbeSelection`.
const DEEPEST_RECORD: u32 = 4;

pub const TOO_LARGE: &str =
    "it unpacks past the limit of 256 MiB, or of 16 MiB plus 200 times the file's size";

pub struct Allowance(usize);

impl Allowance {
    pub fn new() -> Allowance {
        Allowance(FREE_EXPANSION)
    }

    /// The most that the next payload may unpack to.
    pub fn with(&self, payload: &[u8]) -> usize {
        self.0 + payload.len() * MAX_EXPANSION
    }

    /// The error is by how many bytes the payload is too short for its message.
    pub fn spend(&mut self, payload: &[u8], message: &[u8]) -> Result<(), usize> {
        let (weight, allowed) = (message.len() + RECORD_WEIGHT * records(message, 1), self.with(payload));
        self.0 = allowed.checked_sub(weight).ok_or_else(|| (weight - allowed).div_ceil(MAX_EXPANSION - 1))?;
        Ok(())
    }
}

/// Fields that have a length, as far as they are well formed. Text that looks like a message only adds a few.
fn records(mut message: &[u8], depth: u32) -> usize {
    let mut count = 0;
    let mut next = || {
        let (tag, kind) = decode_key(&mut message).ok()?;
        if kind != WireType::LengthDelimited {
            return skip_field(kind, tag, &mut message, DecodeContext::default()).ok();
        }
        let length = decode_varint(&mut message).ok()?;
        let content = message.split_off(..length as usize)?;
        count +=
            1 + if depth < DEEPEST_RECORD && !content.is_empty() { records(content, depth + 1) } else { 0 };
        Some(())
    };
    while next().is_some() {}
    count
}

/// Bytes that do not pack. A xorshift generator makes them.
pub fn noise(length: usize, seed: usize) -> Vec<u8> {
    let mut state = (seed as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let next = || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        (state >> 32) as u8
    };
    std::iter::repeat_with(next).take(length).collect()
}
