use vesper_kernel::perf::Rate;

use crate::tally::Weight;

/// Picks the system calls whose stacks are read, counting over all threads.
pub struct SyscallCounter {
    rate: Rate,
    period: u64,
    since_sample: u64,
    last_sample_ns: u64,
}

impl SyscallCounter {
    pub fn new(rate: Rate) -> SyscallCounter {
        let period = match rate {
            Rate::Period(period) => period,
            Rate::Frequency(_) => 1,
        };
        SyscallCounter { rate, period, since_sample: 0, last_sample_ns: 0 }
    }

    /// The weight of this call, if it is sampled.
    pub fn count(&mut self, now_ns: u64) -> Option<Weight> {
        self.since_sample += 1;
        if self.since_sample < self.period {
            return None;
        }
        if let Rate::Frequency(hertz) = self.rate {
            let elapsed_ns = (now_ns - std::mem::replace(&mut self.last_sample_ns, now_ns)).max(1);
            self.period = (self.period * (1_000_000_000 / hertz) / elapsed_ns).clamp(1, 2 * self.period);
        }
        Some(Weight::events(std::mem::take(&mut self.since_sample)))
    }
}
