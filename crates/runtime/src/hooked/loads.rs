//! Each library that is loaded late gets a number when it first appears in a stack, and the monitor then reads the
//! process's mappings. So a frame keeps its name after its library is gone, and another has taken the address.

use core::ffi::{c_int, c_void};

use vesper_protocol::area::Word;
use vesper_protocol::message::Kind;

use super::Next;
use crate::{seccomp, session, unwind};

/// By number, the address of the library's `.eh_frame_hdr`, or zero once it is unloaded.
static LOADS: [Word; 1 << 15] = [const { Word::new(0) }; _];
static LATEST: Word = Word::new(0);
static FILTERS: Word = Word::new(0);

pub fn prepare() {
    FILTERS.set(seccomp::filters());
}

pub fn latest() -> u32 {
    LATEST.get() as u32
}

#[inline]
pub fn is_loaded(load: u32) -> bool {
    load == 0 || LOADS.get(load as usize).is_none_or(|load| load.get() != 0)
}

/// Zero for a module of the start, and for code outside any module.
pub fn of(address: u64) -> u32 {
    let Some(library) = unwind::late_library(address) else { return 0 };
    let known = || (1..=latest()).rfind(|&load| LOADS.get(load as usize).map(Word::get) == Some(library));
    known().unwrap_or_else(|| session::exclusively(|| known().unwrap_or_else(|| add(library))))
}

fn add(library: u64) -> u32 {
    let load = latest() + 1;
    let Some(place) = LOADS.get(load as usize) else { return load };
    // A new filter may kill the process for opening a socket. The monitor then looks when it meets the number.
    if seccomp::filters() == FILTERS.get() {
        session::ask((Kind::Load, load.into()), &[]);
    }
    place.set(library);
    LATEST.set(load.into());
    load
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vesper_hook_dlclose(handle: *mut c_void) -> c_int {
    static REAL: Next = Next::new(c"dlclose");
    // SAFETY: it is the function of that name.
    let status = unsafe { REAL.get::<extern "C" fn(*mut c_void) -> c_int>() }(handle);
    for load in LOADS.iter().take(latest() as usize + 1) {
        if load.get() != 0 && unwind::late_library(load.get()) != Some(load.get()) {
            load.set(0);
            unwind::forget_steps();
        }
    }
    status
}
