#[path = "../../../../fuzz/src/rewriting.rs"]
mod body;
#[path = "../../../../fuzz/src/damage.rs"]
mod edits;

use crate::workshop::Workshop;

const ROUNDS: u64 = 4000;

#[test]
fn damaged_files_are_refused_or_rewritten_without_a_panic() {
    let workshop = Workshop::new();
    // lld does not pad its segments, so nearly every byte matters.
    for (compiler, sources) in [
        ("g++ -std=c++14 -fuse-ld=lld", &["exceptions.cpp"][..]),
        ("gcc -no-pie -fno-pie -fcf-protection=full -fuse-ld=lld", &["calls.c"]),
        ("gcc -s -fuse-ld=lld -Wl,--pack-dyn-relocs=relr", &["assembly.c", "assembly.s"]),
    ] {
        workshop.build(compiler, sources, "file");
        let (good, mut rewritten) = (workshop.read("file"), 0);
        for seed in 0..ROUNDS {
            let bytes = edits::damaged(&good, seed, 12);
            let outcome = std::panic::catch_unwind(|| body::rewriter(&bytes));
            rewritten += u64::from(outcome.unwrap_or_else(|_| panic!("{compiler}, seed {seed}")));
        }
        assert!((ROUNDS / 10..ROUNDS * 9 / 10).contains(&rewritten), "{compiler}: {rewritten}");
    }
}
