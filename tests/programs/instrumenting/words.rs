//! Formats, counts, sorts and unwinds, in the same way on every run.

use std::collections::BTreeMap;
use std::fmt::Display;

fn main() {
    let mut counts: BTreeMap<String, u32> = BTreeMap::new();
    for number in 0..20_000u64 {
        let word: Box<dyn Display> = match number % 3 {
            0 => Box::new(number * number % 997),
            1 => Box::new(number as f64 / 7.0),
            _ => Box::new(format!("{number:x}").to_uppercase()),
        };
        *counts.entry(word.to_string()).or_default() += 1;
    }
    let mut sorted: Vec<_> = counts.into_iter().collect();
    sorted.sort_by_key(|(word, count)| (u32::MAX - count, word.len()));
    let unwound = std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(1)));
    println!("{:?} {}", &sorted[..3], unwound.is_err());
}
