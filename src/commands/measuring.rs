//! The flags that `record` and `session start` share.

use std::time::Duration;

use vesper_collector::{Counter, HookSettings};
use vesper_monitor::{Measure, SHORTEST_AUTO_MARK};
use vesper_sampler::{Event, Mechanism, Rate};
use vesper_spec::Spec;

use crate::commands::selection::SelectionArguments;

#[derive(clap::Args)]
pub struct MeasuringArguments {
    /// How to measure
    #[arg(long, default_value = "sample")]
    method: Method,

    /// Under a launcher, the descendant to profile
    #[arg(long, value_name = "NAME", value_parser = crate::commands::names::parser())]
    program: Option<String>,

    /// Start switched off, until `vesper session on` or the API's Start
    #[arg(long)]
    paused: bool,

    /// Note CPU use, memory, context switches and I/O this often, such as 500ms
    #[arg(long, value_name = "TIME", value_parser = parse_auto_mark)]
    auto_mark: Option<Duration>,

    // A heading that names methods tells `vesper.toml` and the Explorer which of them its options are for.
    #[command(flatten, next_help_heading = "With --method sample")]
    sampling: SamplingArguments,

    #[command(flatten, next_help_heading = "With --method instrument")]
    probes: ProbeArguments,
}

pub struct Measuring {
    pub measure: Measure,
    pub program: Option<String>,
    pub is_paused: bool,
    pub auto_mark: Option<Duration>,
}

#[derive(clap::Args)]
struct SamplingArguments {
    /// cpu, wall, page-faults, syscalls, or a hardware counter as perf names it [default: cpu]
    #[arg(long)]
    event: Option<Event>,

    /// Samples a second [default: 997]
    #[arg(long, value_name = "HZ", conflicts_with = "period")]
    frequency: Option<u64>,

    /// Events between samples, or nanoseconds for cpu and wall [default: 11 page faults, 1 system call]. With
    /// --method memory, the bytes between samples [default: record every allocation]
    #[arg(long, value_name = "N", help_heading = "With --method sample or memory")]
    period: Option<u64>,

    /// For cpu and wall [default: perf, or timer where perf events are denied]
    #[arg(long)]
    sampler: Option<Sampler>,
}

#[derive(clap::Args)]
struct ProbeArguments {
    #[command(flatten)]
    selection: SelectionArguments,

    /// What the probes measure [default: adaptive, or exact with --counter]
    #[arg(long)]
    timing: Option<Timing>,

    /// Add a column: page-faults, minor-faults, major-faults, context-switches or a hardware counter; up to three
    #[arg(long = "counter", value_name = "COUNTER", value_delimiter = ',')]
    counters: Vec<Counter>,

    /// Keep the slowest calls of this function, each with its call tree, for `report --view slowest`; can be repeated
    #[arg(long, value_name = "SPEC")]
    slowest: Vec<Spec>,

    /// Keep the latest timed calls one by one, for the viewer's flame chart and for traces
    #[arg(long)]
    timeline: bool,

    /// The most calls that the timeline keeps; implies --timeline [default: 500000]
    #[arg(long, value_name = "CALLS", value_parser = clap::value_parser!(u32).range(1..=i64::from(vesper_collector::Settings::HIGHEST_TIMELINE_LIMIT)))]
    timeline_limit: Option<u32>,

    /// The most memory for the call paths of one process, in MiB [default: an eighth of free memory, from 256 to 4096;
    /// 1024 with --method memory or contention]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u16).range(1..=16384), help_heading = "With --method instrument, memory or contention")]
    tree_limit: Option<u16>,
}

// The wizard shows each line, so it says when to pick the method.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    /// Read the stacks at intervals. Start here: it shows where the time goes, and barely slows the program
    Sample,
    /// Count and time every call, with probes in a copy of the program. Pick it for exact counts, or for a short run
    Instrument,
    /// Record every allocation with its stack, to find leaks and what made the peak
    Memory,
    /// Count and time each wait for a lock, with who waited and who held it. Pick it when more threads bring no speed
    Contention,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sampler {
    /// Perf events: stops only a thread whose stack is too deep to copy
    Perf,
    /// CPU-time timers and ptrace: fewer samples, but sees kernel time without root
    Timer,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Timing {
    /// Count every call, time the long and the rare ones, and estimate the rest
    Adaptive,
    /// Time every call
    Exact,
    /// Only count calls, and read no clock
    Counts,
}

/// A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string()),
        Err(_) => humantime::parse_duration(text).map_err(|error| error.to_string()),
    };
    duration.and_then(
        |duration| if duration.is_zero() { Err("it must be more than zero".into()) } else { Ok(duration) },
    )
}

fn parse_auto_mark(text: &str) -> Result<Duration, String> {
    match parse_duration(text)? {
        period if period < SHORTEST_AUTO_MARK => Err(format!("it must be {SHORTEST_AUTO_MARK:?} or more")),
        period => Ok(period),
    }
}

impl MeasuringArguments {
    pub fn into_parts(self) -> anyhow::Result<Measuring> {
        let MeasuringArguments { method, program, paused, auto_mark, sampling, probes } = self;
        let measure = match method {
            Method::Sample if probes.is_default() => sampling.into_measure()?,
            Method::Instrument if sampling.is_default() => probes.into_measure()?,
            Method::Memory => memory(sampling, probes)?,
            Method::Contention => contention(sampling, probes)?,
            Method::Sample => anyhow::bail!(
                "--include, --exclude, --include-small, --module, --timing, --counter, --slowest, --timeline and \
                 --tree-limit are about probes. Add --method instrument, or leave them out"
            ),
            Method::Instrument => anyhow::bail!(
                "--event, --frequency, --period and --sampler are about sampling. With --method instrument, leave \
                 them out; --counter counts events"
            ),
        };
        Ok(Measuring { measure, program, is_paused: paused, auto_mark })
    }
}

fn memory(mut sampling: SamplingArguments, mut probes: ProbeArguments) -> anyhow::Result<Measure> {
    let (period, tree_limit) = (sampling.period.take(), probes.tree_limit.take());
    anyhow::ensure!(
        sampling.is_default() && probes.is_default(),
        "of the options for sampling and for probes, --method memory takes only --period and --tree-limit"
    );
    anyhow::ensure!(
        period.is_none_or(|bytes| (1..=HookSettings::LONGEST_PERIOD).contains(&bytes)),
        "with --method memory, --period is a number of bytes from 1 to {}, such as 524288",
        HookSettings::LONGEST_PERIOD
    );
    Ok(hooks(vesper_profile::Method::Memory, period, tree_limit))
}

fn contention(sampling: SamplingArguments, mut probes: ProbeArguments) -> anyhow::Result<Measure> {
    let tree_limit = probes.tree_limit.take();
    anyhow::ensure!(
        sampling.is_default() && probes.is_default(),
        "of the options for sampling and for probes, --method contention takes only --tree-limit"
    );
    Ok(hooks(vesper_profile::Method::Contention, None, tree_limit))
}

fn hooks(method: vesper_profile::Method, period: Option<u64>, tree_limit: Option<u16>) -> Measure {
    let tree_limit = tree_limit.map_or(HookSettings::DEFAULT_TREE_LIMIT, |mib| usize::from(mib) << 20);
    Measure::Hooks(HookSettings { method, period, tree_limit })
}

impl SamplingArguments {
    fn is_default(&self) -> bool {
        matches!(self, SamplingArguments { event: None, frequency: None, period: None, sampler: None })
    }

    fn into_measure(self) -> anyhow::Result<Measure> {
        let mechanism = self.sampler.map(|sampler| match sampler {
            Sampler::Perf => Mechanism::Perf,
            Sampler::Timer => Mechanism::Timer,
        });
        let rate = self.frequency.map(Rate::Frequency).or(self.period.map(Rate::Period));
        Ok(Measure::Samples(vesper_sampler::Settings::new(
            self.event.unwrap_or(Event::Cpu),
            rate,
            mechanism,
        )?))
    }
}

impl ProbeArguments {
    fn is_default(&self) -> bool {
        self.selection.is_default()
            && self.timing.is_none()
            && self.counters.is_empty()
            && self.tree_limit.is_none()
            && self.slowest.is_empty()
            && !self.timeline
            && self.timeline_limit.is_none()
    }

    fn into_measure(self) -> anyhow::Result<Measure> {
        let timing = match self.timing {
            None if self.counters.is_empty() => vesper_profile::Timing::Adaptive,
            Some(Timing::Adaptive) => vesper_profile::Timing::Adaptive,
            None | Some(Timing::Exact) => vesper_profile::Timing::Exact,
            Some(Timing::Counts) => vesper_profile::Timing::Counts,
        };
        let tree_limit = self
            .tree_limit
            .map_or_else(vesper_collector::Settings::default_tree_limit, |mib| usize::from(mib) << 20);
        let selection = self.selection.into_selection();
        let timeline_limit =
            self.timeline_limit.or(self.timeline.then_some(vesper_collector::Settings::USUAL_TIMELINE_LIMIT));
        let settings = vesper_collector::Settings::new(selection, timing, self.counters, tree_limit)?;
        Ok(Measure::Calls(settings.with_single_calls(self.slowest, timeline_limit)?))
    }
}
