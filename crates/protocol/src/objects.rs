//! What a runtime that records .NET's objects asks the monitor about code and types.

use crate::Plain;

/// How to leave a managed frame, and which frame of the profile it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The monitor's number for it, below [`Place::MOST_FRAMES`]. Zero if the code is unknown.
    pub frame: u32,
    /// The code stays for as long as its assembly.
    pub is_lasting: bool,
    /// The caller's `rsp` lies `height` bytes above `rbp`, and not above `rsp`.
    pub is_above_fp: bool,
    /// Zero if there is no way out.
    pub height: u32,
    /// How many words below the caller's `rsp` its `rbp` is saved, or zero if that is unchanged.
    pub fp_depth: u8,
}

impl Place {
    pub const MOST_FRAMES: usize = 1 << 22;

    pub fn pack(self) -> u64 {
        u64::from(self.frame)
            | u64::from(self.is_lasting) << 22
            | u64::from(self.is_above_fp) << 23
            | u64::from(self.fp_depth) << 24
            | u64::from(self.height) << 32
    }

    #[inline]
    pub fn unpack(word: u64) -> Place {
        Place {
            frame: word as u32 % Place::MOST_FRAMES as u32,
            is_lasting: word >> 22 & 1 != 0,
            is_above_fp: word >> 23 & 1 != 0,
            fp_depth: (word >> 24) as u8,
            height: (word >> 32) as u32,
        }
    }
}

pub const MOST_TYPE_PARTS: usize = 128;

/// All zero is a type that .NET does not describe, such as a pointer.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct TypePart {
    /// Where its assembly is mapped, or zero for one that the program has made.
    pub assembly: u64,
    /// Zero for an array, whose one argument is the type of its elements.
    pub token: u32,
    pub arguments: u16,
    pub rank: u16,
}

// SAFETY: integers, with no gaps.
unsafe impl Plain for TypePart {}
