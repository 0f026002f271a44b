//! The runtime's unwinder alone, for `counting_runtime.c` to hold against its own stack.

#![no_std]
#![allow(dead_code)]

#[path = "../../../crates/runtime/src/objects.rs"]
mod objects;
#[path = "../../../crates/runtime/src/unwind/mod.rs"]
mod unwind;

use vesper_protocol::area::Word;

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
