use vesper_rewriter::{Choice, Plan, Survey};

use crate::workshop::Workshop;

const ROUNDS: u64 = 4000;

/// SplitMix64.
fn random(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

fn damage(bytes: &mut Vec<u8>, state: &mut u64) {
    let at = random(state) as usize % (bytes.len() - 8);
    let extreme = [0, u64::MAX, 1 << 63, i32::MAX as u64, random(state) % 0x4000][random(state) as usize % 5];
    match random(state) % 32 {
        0 => bytes.truncate(at + 16),
        1..8 => bytes[at & !7..][..8].copy_from_slice(&extreme.to_le_bytes()),
        8..12 => bytes[at & !3..][..4].copy_from_slice(&extreme.to_le_bytes()[..4]),
        12..20 => bytes[at] ^= 1 << (random(state) % 8),
        _ => bytes[at] = random(state) as u8,
    }
}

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
            let (mut bytes, mut state) = (good.clone(), seed);
            (0..=seed % 12).for_each(|_| damage(&mut bytes, &mut state));
            let rewrite = || {
                let survey = Survey::of(&bytes)?;
                survey.rewrite(&Plan {
                    insertions: &[],
                    choices: &vec![Choice::Probe; survey.functions().len()],
                    seed,
                    runtime: None,
                })
            };
            let outcome =
                std::panic::catch_unwind(rewrite).unwrap_or_else(|_| panic!("{compiler}, seed {seed}"));
            rewritten += u64::from(outcome.is_ok());
        }
        assert!((ROUNDS / 10..ROUNDS * 9 / 10).contains(&rewritten), "{compiler}: {rewritten}");
    }
}
