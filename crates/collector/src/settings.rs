use std::str::FromStr;

use vesper_instrumenter::Selection;
use vesper_kernel::perf;
use vesper_profile::{Metric, Timing, Unit};
use vesper_protocol::area::{self, MOST_COUNTERS};
use vesper_sampler::{counters, machine};
use vesper_spec::Spec;

use crate::CollectError;

const SOFTWARE: [(&str, u64); 4] = [
    ("page-faults", area::Counter::MINOR_FAULTS | area::Counter::MAJOR_FAULTS),
    ("minor-faults", area::Counter::MINOR_FAULTS),
    ("major-faults", area::Counter::MAJOR_FAULTS),
    ("context-switches", area::Counter::CONTEXT_SWITCHES),
];

/// Something to count beside calls and time.
#[derive(Clone, Debug)]
pub struct Counter {
    name: String,
    source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Usage(u64),
    Hardware(perf::Counter),
}

impl FromStr for Counter {
    type Err = CollectError;

    fn from_str(typed: &str) -> Result<Counter, CollectError> {
        let name = typed.replace('_', "-");
        let software = SOFTWARE.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name));
        let source = software.map(|&(_, fields)| Source::Usage(fields));
        let source = source.or_else(|| counters::find(&name).map(Source::Hardware));
        Ok(Counter { name, source: source.ok_or_else(|| CollectError::UnknownCounter(typed.to_owned()))? })
    }
}

impl Counter {
    pub fn software_names() -> String {
        SOFTWARE.map(|(name, _)| name).join(", ")
    }

    pub(crate) fn describe_in(&self, place: &area::Counter) {
        let (kind, config) = match self.source {
            Source::Usage(fields) => (area::Counter::USAGE, fields),
            Source::Hardware(counter) => (counter.kind.into(), counter.config),
        };
        place.kind.set(kind);
        place.config.set(config);
    }

    pub(crate) fn is_hardware(&self) -> bool {
        matches!(self.source, Source::Hardware(_))
    }
}

#[derive(Clone)]
pub struct Settings {
    pub(crate) selection: Selection,
    pub(crate) timing: Timing,
    pub(crate) counters: Vec<Counter>,
    /// For the call tree of each process, in bytes.
    pub(crate) tree_limit: usize,
    pub(crate) slowest: Vec<Spec>,
    pub(crate) timeline_limit: Option<u32>,
}

impl Settings {
    pub const USUAL_TIMELINE_LIMIT: u32 = 500_000;
    /// They must fit in one chunk of the file.
    pub const HIGHEST_TIMELINE_LIMIT: u32 = 5_000_000;

    /// Only the pages that are touched cost anything. But the monitor needs about twice as much again for a full
    /// tree, and the target must not be killed for that.
    pub fn default_tree_limit() -> usize {
        let share = vesper_kernel::allowance::free_memory().unwrap_or(0) as usize / 8;
        (share >> 20).clamp(256, 4096) << 20
    }

    pub fn new(
        selection: Selection,
        timing: Timing,
        wanted: Vec<Counter>,
        tree_limit: usize,
    ) -> Result<Settings, CollectError> {
        let mut counters: Vec<Counter> = Vec::new();
        for counter in wanted {
            if let Source::Hardware(hardware) = counter.source {
                let unavailable =
                    |obstacle| CollectError::Unavailable { name: counter.name.clone(), obstacle };
                machine::try_counter(hardware).map_err(unavailable)?;
            }
            if counters.iter().all(|known| known.source != counter.source) {
                counters.push(counter);
            }
        }
        match counters.len() {
            1.. if timing != Timing::Exact => Err(CollectError::CounterWithoutTiming),
            ..=MOST_COUNTERS => Ok(Settings {
                selection,
                timing,
                counters,
                tree_limit,
                slowest: Vec::new(),
                timeline_limit: None,
            }),
            _ => Err(CollectError::TooManyCounters(MOST_COUNTERS)),
        }
    }

    /// `timeline_limit` is a number of calls, if a timeline is wanted.
    pub fn with_single_calls(
        self,
        slowest: Vec<Spec>,
        timeline_limit: Option<u32>,
    ) -> Result<Settings, CollectError> {
        match self.timing {
            Timing::Counts if !slowest.is_empty() || timeline_limit.is_some() => {
                Err(CollectError::SingleCallsWithoutTiming)
            }
            _ => Ok(Settings { slowest, timeline_limit, ..self }),
        }
    }

    pub fn slowest(&self) -> &[Spec] {
        &self.slowest
    }

    pub fn timeline_limit(&self) -> Option<u32> {
        self.timeline_limit
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    /// In the order of [`Figures::columns`](crate::ledger::Figures::columns).
    pub fn metrics(&self) -> Vec<Metric> {
        let time =
            |name, estimated| Metric { unit: Unit::Nanoseconds.into(), estimated, ..Metric::count(name) };
        let calls = Metric::count(Metric::CALLS);
        if self.timing == Timing::Counts {
            return vec![calls];
        }
        // The probes' own share of a hardware counter is calibrated, not measured.
        let counters = self.counters.iter().map(|counter| Metric {
            estimated: counter.is_hardware(),
            ..Metric::count(&counter.name.to_lowercase().replace('-', "_"))
        });
        let usual = [
            time(Metric::ELAPSED, false),
            time(Metric::APPLICATION, true),
            calls,
            time(Metric::PROBE, false),
        ];
        let shared = [time(Metric::ESTIMATED, false), Metric::count(Metric::UNTIMED)];
        usual
            .into_iter()
            .chain(counters)
            .chain(shared.into_iter().filter(|_| self.timing == Timing::Adaptive))
            .collect()
    }
}
