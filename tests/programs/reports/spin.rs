//! Quicker to run than to build.

use std::hint::black_box;

#[inline(never)]
fn churn() {
    let mut state = 1u64;
    for step in 0..black_box(100_000_000) {
        state = black_box(state ^ step).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
}

fn main() {
    churn();
}
