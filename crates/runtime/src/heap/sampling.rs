//! A thread's allocations are laid end to end, and one point is drawn in each stretch of `period` bytes. Every
//! byte has the same chance, whatever the program's rhythm and from its first allocation on. A block that is as
//! large as the period is recorded as itself, and takes no part in this.

use vesper_protocol::area::{Word, ticks};

use crate::hooked::locals;

static PERIOD: Word = Word::new(0);

pub fn begin(period: u64) {
    PERIOD.set(period);
}

pub fn is_on() -> bool {
    PERIOD.get() != 0
}

/// Whether the allocation goes by unsampled. It counts for a byte more than it has, so that an empty one has a chance.
#[inline(always)]
pub fn passes(size: u64) -> bool {
    let allowance = &locals().allowance;
    let passes = size < allowance.get() && size < PERIOD.get();
    if passes {
        allowance.set(allowance.get() - size - 1);
    }
    passes
}

pub struct Sampler {
    random: u64,
    /// From the next point to the end of its stretch.
    rest: u64,
}

impl Sampler {
    pub fn seed(&mut self) {
        self.random = ticks();
    }

    pub fn restart(&mut self) {
        self.rest = 0;
        locals().allowance.set(self.next_gap(PERIOD.get()));
    }

    /// How many allocations this one stands for.
    #[inline]
    pub fn weigh(&mut self, size: u64) -> u64 {
        let period = PERIOD.get();
        if size >= period {
            return 1;
        }
        let (mut next_point, mut points) = (locals().allowance.get(), 0);
        while next_point <= size {
            next_point += self.next_gap(period);
            points += 1;
        }
        locals().allowance.set(next_point - size - 1);
        // Rounded up or down by chance, which keeps the mean.
        (points * period + self.below(size + 1)) / (size + 1)
    }

    /// Up or down by chance, which keeps the mean.
    pub fn round(&mut self, weight: f64) -> u64 {
        const STEPS: u64 = 1 << 20;
        ((weight * STEPS as f64) as u64 + self.below(STEPS)) / STEPS
    }

    fn next_gap(&mut self, period: u64) -> u64 {
        let offset = self.below(period);
        core::mem::replace(&mut self.rest, period - offset) + offset
    }

    /// By the generator known as wyrand.
    fn below(&mut self, limit: u64) -> u64 {
        self.random = self.random.wrapping_add(0xa076_1d64_78bd_642f);
        let product = u128::from(self.random) * u128::from(self.random ^ 0xe703_7ed1_a0b4_28db);
        ((u128::from((product >> 64) as u64 ^ product as u64) * u128::from(limit)) >> 64) as u64
    }
}
