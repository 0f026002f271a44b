//! The time stamp counter, which the probes read, set against the kernel's clocks.

use std::fs;
use std::time::Duration;

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};
use vesper_protocol::area::{Header, ticks};

/// Long enough to know the rate to one part in ten thousand.
const FIRST_MEASURE: Duration = Duration::from_millis(1);
/// An interrupt that is seen this soon after a multiple of the period was due at that multiple.
const USUAL_LATENESS_NS: u64 = 300_000;
const EARLINESS_NS: u64 = 20_000;

pub struct Ticks {
    /// The counter and the raw clock, which no time server slews.
    first: (u64, u64),
    per_ns: f64,
    /// The counter and the monotonic clock, when last compared.
    latest: (u64, u64),
    interrupt_period_ns: u64,
    interrupt_phase_ns: u64,
}

impl Ticks {
    /// Timing takes a few milliseconds more, to see a timer interrupt.
    pub fn measure(for_timing: bool) -> Ticks {
        let first = pair(ClockId::MonotonicRaw);
        let period = as_ns(clock_getres(ClockId::MonotonicCoarse)).max(1);
        let phase = if for_timing { interrupt_phase(period) } else { 0 };
        std::thread::sleep(FIRST_MEASURE);
        let mut ticks = Ticks {
            first,
            per_ns: 1.0,
            latest: (0, 0),
            interrupt_period_ns: period,
            interrupt_phase_ns: phase,
        };
        ticks.refine();
        ticks
    }

    pub fn refine(&mut self) {
        let (counter, ns) = pair(ClockId::MonotonicRaw);
        self.per_ns = counter.wrapping_sub(self.first.0) as f64 / (ns - self.first.1).max(1) as f64;
        self.latest = pair(ClockId::Monotonic);
    }

    pub fn in_ns(&self, ticks: u64) -> u64 {
        (ticks as f64 / self.per_ns) as u64
    }

    pub fn of_ns(&self, ns: u64) -> u64 {
        (ns as f64 * self.per_ns) as u64
    }

    pub fn monotonic_ns(&self, counter: u64) -> u64 {
        let since = counter.wrapping_sub(self.latest.0) as i64 as f64 / self.per_ns;
        self.latest.1.saturating_add_signed(since as i64)
    }

    pub fn at_monotonic(&self, ns: u64) -> u64 {
        let since = ns.wrapping_sub(self.latest.1) as i64 as f64 * self.per_ns;
        self.latest.0.saturating_add_signed(since as i64)
    }

    /// More than one thread can have reached by now, of ticks, nanoseconds or events.
    pub fn most_plausible(&self) -> u64 {
        const EVENTS_A_TICK: u64 = 32;
        const SLACK: u64 = 1 << 36;
        self.latest.0.saturating_sub(self.first.0) * EVENTS_A_TICK + SLACK
    }

    pub fn publish(&self, header: &Header) {
        let (period, now) = (self.interrupt_period_ns, self.latest.1);
        header.ticks_per_ns.set(self.of_ns(1 << 32));
        header.interrupt_period.set(self.of_ns(period));
        let interrupt = now - now % period + self.interrupt_phase_ns;
        header.interrupt_at.set(self.at_monotonic(interrupt.saturating_sub(EARLINESS_NS)));
    }
}

/// Whether the processor promises that the counter keeps one rate, also while a core is idle.
pub fn are_steady() -> bool {
    let description = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let flags = description.lines().find(|line| line.starts_with("flags"));
    flags.is_none_or(|flags| flags.contains(" constant_tsc") || flags.contains(" tsc_known_freq"))
}

/// The coarse clock moves at each timer interrupt. Recent kernels put those on multiples of the period.
fn interrupt_phase(period: u64) -> u64 {
    const TRIES: usize = 3;
    let mut least = period;
    for _ in 0..TRIES {
        let coarse = now(ClockId::MonotonicCoarse);
        let (started, mut before) = (now(ClockId::Monotonic), 0);
        while let time = now(ClockId::Monotonic)
            && now(ClockId::MonotonicCoarse) == coarse
            && time - started < 2 * period
        {
            before = time;
        }
        if (before + EARLINESS_NS) % period < USUAL_LATENESS_NS {
            return 0;
        }
        // A look that was preempted has seen nothing.
        if now(ClockId::Monotonic) - before < USUAL_LATENESS_NS {
            least = least.min(before % period);
        }
    }
    least % period
}

/// The closest of a few tries, since any one may be interrupted.
fn pair(clock: ClockId) -> (u64, u64) {
    let tries = [(); 5].map(|()| {
        let (before, ns, after) = (ticks(), now(clock), ticks());
        (after.wrapping_sub(before), before.midpoint(after), ns)
    });
    tries.into_iter().min().map(|(_, counter, ns)| (counter, ns)).unwrap_or_default()
}

fn now(clock: ClockId) -> u64 {
    as_ns(clock_gettime(clock))
}

fn as_ns(time: Timespec) -> u64 {
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
