//! One thread works, and the main one waits for it in the way that the argument names.

use std::hint::black_box;
use std::thread;

#[inline(never)]
fn work() {
    for turn in 0..black_box(300_000_000u64) {
        black_box(turn);
    }
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("scope") => thread::scope(|scope| _ = scope.spawn(work)),
        _ => thread::spawn(work).join().unwrap(),
    }
}
