//! Panics through a guard, once caught and once not, and compares strings in a loop.

use std::hint::black_box;

struct Guard;

impl Drop for Guard {
    #[inline(never)]
    fn drop(&mut self) {
        println!("dropped");
    }
}

#[inline(never)]
fn fails(index: usize) -> u8 {
    let _guard = Guard;
    black_box(&[1u8, 2][..])[index]
}

#[inline(never)]
fn matches(words: &[String], wanted: &str) -> usize {
    words.iter().filter(|word| *word == wanted).count()
}

fn main() {
    let words: Vec<String> = (1000..6000).map(|number| number.to_string()).collect();
    println!("{}", matches(&words, black_box("1234")));
    println!("{}", std::panic::catch_unwind(|| fails(black_box(5))).is_err());
    fails(black_box(6));
}

#[test]
#[should_panic(expected = "out of bounds")]
fn it_fails() {
    fails(black_box(7));
}
