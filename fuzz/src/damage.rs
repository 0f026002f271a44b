//! Seeded damage to a file's bytes.

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn any(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.any() as usize % limit.max(1)
    }

    /// One where arithmetic or an index is likely to go wrong.
    pub fn extreme(&mut self) -> u64 {
        let (small, high) = (self.any() % 0x4000, u64::MAX >> self.below(64));
        [0, small % 8, small, high, u64::MAX, u64::MAX - small, 1 << 63, i32::MAX as u64][self.below(8)]
    }
}

/// A copy with one to `most_edits` edits.
pub fn damaged(original: &[u8], seed: u64, most_edits: usize) -> Vec<u8> {
    let (mut bytes, mut random) = (original.to_vec(), Random(seed));
    for _ in 0..=random.below(most_edits) {
        // Headers lie at the two ends.
        let (length, near) = (bytes.len(), random.below(bytes.len().min(400)));
        let at = match random.below(8) {
            0 => near,
            1 => length.saturating_sub(near + 1),
            _ => random.below(length),
        };
        let (extreme, any) = (random.extreme().to_le_bytes(), random.any().to_le_bytes());
        let (at, new) = match random.below(32) {
            0 => {
                bytes.truncate(at);
                continue;
            }
            1..8 => (at & !7, extreme.to_vec()),
            8..12 => (at & !3, extreme[..4].to_vec()),
            12..16 => (at, bytes.iter().skip(random.below(length)).take(random.below(8)).copied().collect()),
            16..24 => (at, Vec::from_iter(bytes.get(at).map(|byte| byte ^ 1 << (any[0] % 8)))),
            _ => (at, any[..1].to_vec()),
        };
        bytes.iter_mut().skip(at).zip(new).for_each(|(old, new)| *old = new);
    }
    bytes
}
