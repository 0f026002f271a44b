use std::collections::BTreeMap;
use std::hint::black_box;

#[inline(never)]
fn forgets() {
    std::mem::forget(black_box((Box::new(7u64), vec![0u8; 1000], Vec::<u128>::with_capacity(4))));
}

#[inline(never)]
fn counts(rounds: usize) -> usize {
    let mut words = BTreeMap::<String, Vec<usize>>::new();
    for round in 0..rounds {
        words.entry(format!("word {}", round * 7919 % 5003)).or_default().push(round);
    }
    words.len()
}

fn main() {
    forgets();
    black_box(counts(std::env::args().nth(1).unwrap().parse().unwrap()));
}
