//! With `--cfg later`, a closure that never runs comes first, and the other is called twice as often.

use std::hint::black_box;

#[inline(never)]
fn apply(times: u64, step: &dyn Fn(u64) -> u64) -> u64 {
    (0..times).fold(0, |sum, index| sum ^ black_box(step)(index))
}

fn main() {
    #[cfg(later)]
    black_box(&(|value: u64| value + 1) as &dyn Fn(u64) -> u64);
    let times = if cfg!(later) { 200 } else { 100 };
    black_box(apply(black_box(times), &|index| (0..index).map(black_box).sum()));
}
