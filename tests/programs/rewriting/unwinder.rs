//! The runtime's unwinder alone, for `counting_runtime.c` to hold against its own stack.

#![no_std]
#![allow(dead_code)]

#[path = "../../../crates/runtime/src/hooked/growing.rs"]
mod hooked;
#[path = "../../../crates/runtime/src/kernel.rs"]
mod kernel;
#[path = "../../../crates/runtime/src/objects.rs"]
mod objects;
#[path = "../../../crates/runtime/src/unwind/mod.rs"]
mod unwind;

use vesper_protocol::area::Word;

/// The answers of a process that has no .NET.
mod clr {
    pub fn is_present() -> bool {
        false
    }

    pub mod memory {
        pub use self::place as known_place;

        pub fn place(_address: u64) -> Option<vesper_protocol::objects::Place> {
            None
        }

        pub fn is_in_runtime(_address: u64) -> bool {
            false
        }

        pub fn thread_record() -> Option<u64> {
            None
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn prepare_unwinder() {
    unwind::prepare();
}

#[unsafe(no_mangle)]
extern "C" fn open_calls(
    &[ip, sp, fp]: &[u64; 3],
    is_resume: bool,
    readable: &[Word; 2],
    each: extern "C" fn(u64, u64, u64),
    state: u64,
) -> bool {
    unwind::open_calls(unwind::Position { ip, sp, fp }, is_resume, readable, &mut |key, frame| each(state, key, frame))
}
