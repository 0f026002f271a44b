//! Compares strings in a hot loop, which calls `bcmp` through a register, and catches panics.

use std::hint::black_box;

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        dropped();
    }
}

#[unsafe(no_mangle)]
#[inline(never)]
fn dropped() {
    println!("dropped");
}

#[unsafe(no_mangle)]
#[inline(never)]
fn count_matches(words: &[&str], wanted: &str) -> usize {
    words.iter().filter(|word| **word == wanted).count()
}

#[unsafe(no_mangle)]
#[inline(never)]
fn pick(words: &[&str], index: usize) -> usize {
    let _guard = Guard;
    words[index].len()
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let words = ["apple", "melon", "lemon", "peach"].repeat(25_000);
    println!("{}", count_matches(black_box(&words), black_box("lemon")));
    for index in 0..6 {
        println!("{:?}", std::panic::catch_unwind(|| pick(black_box(&words[..3]), index)).ok());
    }
}
