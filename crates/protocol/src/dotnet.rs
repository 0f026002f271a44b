//! How the runtime and the monitor speak of a .NET process's assemblies and methods.

use crate::Plain;
use crate::message::{LONGEST_REQUEST, Request};

/// Every method of every loaded assembly has a key from here on, in the order of its rows. The rewriter's lie below.
pub const LEAST_MANAGED_KEY: u32 = 1 << 31;
/// Added to the key of a framework's method, whose calls count only when they come straight from probed code.
pub const IMPORT: u32 = 1 << 30;
/// The token of an assembly's first method.
pub const FIRST_METHOD: u32 = 0x0600_0001;

/// Beside an assembly's path, it names the file that holds the user's choice of its methods.
pub const SELECTION_SUFFIX: &str = ".vesper";

pub const LONGEST_PATH: usize = 4096;
/// As many as have room in a request, at a bit each.
pub const MOST_METHODS: usize =
    8 * (LONGEST_REQUEST - size_of::<Request>() - size_of::<LoadedAssembly>() - LONGEST_PATH);
pub const LONGEST_ANSWER: usize = 128 << 10;

/// The value of a request about an assembly whose methods have not been chosen yet.
pub const CHOOSE: u64 = 1;
/// The value of an answer, when the file is not the build that was loaded.
pub const OTHER_BUILD: u64 = 1;

/// It begins a request, and is followed by the path and a [bit](bits) for each method that has hooks already.
///
/// The answer to [`CHOOSE`] has a bit for each method to hook, and then the key of each [`IMPORT`] to hook, in this
/// assembly or an earlier one.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LoadedAssembly {
    pub first_key: u32,
    pub method_count: u32,
    pub path_length: u32,
    pub mvid: [u8; 16],
}

// SAFETY: integers, with no gaps.
unsafe impl Plain for LoadedAssembly {}

impl LoadedAssembly {
    pub fn size_of_bits(&self) -> usize {
        (self.method_count as usize).div_ceil(8)
    }
}

pub fn bits(bytes: &[u8]) -> impl Iterator<Item = bool> {
    bytes.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 != 0))
}

pub fn write_bits(bytes: &mut [u8], mut bits: impl Iterator<Item = bool>) {
    for byte in bytes {
        *byte = (0..8).zip(&mut bits).fold(0, |byte, (place, bit)| byte | u8::from(bit) << place);
    }
}
