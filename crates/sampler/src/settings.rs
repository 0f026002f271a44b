use std::str::FromStr;

use vesper_kernel::perf::{Counter, Rate};
use vesper_profile::{Metric, Sampling};

use crate::{SampleError, counters};

const SECOND_NS: u64 = 1_000_000_000;

// Primes, so that sampling does not fall into step with the target's timers and loops.
const DEFAULT_FREQUENCY: u64 = 997;
const DEFAULT_PAGE_FAULT_PERIOD: u64 = 11;

/// Each sample copies up to 64 KB, so a faster clock would mostly measure itself.
const MAX_FREQUENCY: u64 = 20_000;
const MAX_PERIOD: u64 = 1 << 50;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Cpu,
    Wall,
    PageFaults,
    Syscalls,
    Hardware { name: String, counter: Counter },
}

impl Event {
    const SOFTWARE: [Event; 4] = [Event::Cpu, Event::Wall, Event::PageFaults, Event::Syscalls];

    pub fn name(&self) -> &str {
        match self {
            Event::Cpu => "cpu",
            Event::Wall => "wall",
            Event::PageFaults => "page-faults",
            Event::Syscalls => "syscalls",
            Event::Hardware { name, .. } => name,
        }
    }

    pub fn is_clock(&self) -> bool {
        matches!(self, Event::Cpu | Event::Wall)
    }

    pub(crate) fn counter(&self) -> Option<Counter> {
        match self {
            Event::Cpu | Event::Wall => Some(Counter::TASK_CLOCK),
            Event::PageFaults => Some(Counter::PAGE_FAULTS),
            Event::Syscalls => None,
            Event::Hardware { counter, .. } => Some(*counter),
        }
    }
}

impl FromStr for Event {
    type Err = SampleError;

    fn from_str(name: &str) -> Result<Event, SampleError> {
        let hardware =
            || counters::find(name).map(|counter| Event::Hardware { name: name.to_owned(), counter });
        let software = Event::SOFTWARE.into_iter().find(|event| event.name() == name);
        software.or_else(hardware).ok_or_else(|| SampleError::UnknownEvent(name.to_owned()))
    }
}

/// How a clock's samples are raised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mechanism {
    Perf,
    /// A CPU-time timer in each thread, and a ptrace stop when it fires.
    Timer,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub(crate) event: Event,
    /// For a clock, always a period in nanoseconds.
    pub(crate) rate: Rate,
    /// `None` tries perf events, and falls back.
    pub(crate) mechanism: Option<Mechanism>,
}

impl Settings {
    pub const SHORTEST_PERIOD_NS: u64 = SECOND_NS / MAX_FREQUENCY;

    pub fn new(
        event: Event,
        rate: Option<Rate>,
        mechanism: Option<Mechanism>,
    ) -> Result<Settings, SampleError> {
        let rate = rate.unwrap_or(match event {
            Event::PageFaults => Rate::Period(DEFAULT_PAGE_FAULT_PERIOD),
            Event::Syscalls => Rate::Period(1),
            _ => Rate::Frequency(DEFAULT_FREQUENCY),
        });
        let (least_period, unit) =
            if event.is_clock() { (Self::SHORTEST_PERIOD_NS, "nanoseconds") } else { (1, "events") };
        let rate = match rate {
            // In a burst the kernel varies the period by thousands, and may report one that has not yet passed.
            Rate::Frequency(_) if event == Event::PageFaults => return Err(SampleError::FrequencyOfFaults),
            Rate::Frequency(hertz) if !(1..=MAX_FREQUENCY).contains(&hertz) => {
                return Err(SampleError::Frequency { most: MAX_FREQUENCY });
            }
            Rate::Period(period) if !(least_period..=MAX_PERIOD).contains(&period) => {
                return Err(SampleError::Period { least: least_period, most: MAX_PERIOD, unit });
            }
            Rate::Frequency(hertz) if event.is_clock() => Rate::Period(SECOND_NS / hertz),
            rate => rate,
        };
        match mechanism {
            Some(_) if !event.is_clock() => Err(SampleError::NoChoiceOfSampler(event.name().to_owned())),
            _ => Ok(Settings { event, rate, mechanism }),
        }
    }

    /// Another event and rate, by the same mechanism where the event has that choice.
    pub fn with(&self, event: Event, rate: Option<Rate>) -> Result<Settings, SampleError> {
        let mechanism = self.mechanism.filter(|_| event.is_clock());
        Settings::new(event, rate, mechanism)
    }

    /// Whether the event and the rate are those that need no option.
    pub fn is_default(&self) -> bool {
        self.with(Event::Cpu, None).is_ok_and(|usual| usual.samples_like(self))
    }

    pub fn samples_like(&self, other: &Settings) -> bool {
        self.event == other.event && self.rate == other.rate
    }

    pub fn in_words(&self) -> String {
        let name = self.event.name();
        match self.rate {
            Rate::Frequency(hertz) => format!("{name} at {hertz} Hz"),
            Rate::Period(period) if self.event.is_clock() => format!("{name} every {period} ns"),
            Rate::Period(period) => format!("{name} (1 in {period})"),
        }
    }

    pub fn metrics(&self) -> Vec<Metric> {
        let events = (!self.event.is_clock())
            .then(|| Metric { estimated: self.period() != Some(1), ..Metric::count(Metric::EVENTS) });
        events.into_iter().chain([Metric::count(Metric::SAMPLES)]).collect()
    }

    pub(crate) fn period(&self) -> Option<u64> {
        match self.rate {
            Rate::Period(period) => Some(period),
            Rate::Frequency(_) => None,
        }
    }

    pub(crate) fn period_ns(&self) -> Option<u64> {
        self.period().filter(|_| self.event.is_clock())
    }

    pub(crate) fn describe(&self, sampler: &str, includes_kernel: bool) -> Sampling {
        Sampling {
            event: self.event.name().to_owned(),
            period_ns: self.period_ns(),
            period_events: self.period().filter(|_| !self.event.is_clock()),
            sampler: sampler.to_owned(),
            includes_kernel,
        }
    }
}
