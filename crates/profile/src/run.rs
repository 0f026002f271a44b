use prost::{Enumeration, Message};

/// What was measured, where and how. Every time in a profile counts from the start of its run.
#[derive(Clone, PartialEq, Message)]
pub struct Run {
    #[prost(enumeration = "Method", tag = "1")]
    pub method: i32,
    /// The columns of every slice, in order. The first one leads the reports.
    #[prost(message, repeated, tag = "2")]
    pub metrics: Vec<Metric>,
    #[prost(message, optional, tag = "3")]
    pub sampling: Option<Sampling>,
    /// The command that was launched, or the arguments of the process that was attached to.
    #[prost(string, repeated, tag = "4")]
    pub command: Vec<String>,
    #[prost(bool, tag = "5")]
    pub attached: bool,
    /// The descendant that the user named as the one of interest.
    #[prost(string, optional, tag = "6")]
    pub program: Option<String>,
    #[prost(uint64, tag = "7")]
    pub started_unix_ns: u64,
    #[prost(uint64, tag = "8")]
    pub duration_ns: u64,
    /// The cores that the target could use.
    #[prost(uint32, tag = "9")]
    pub cores: u32,
    #[prost(string, tag = "10")]
    pub kernel: String,
    #[prost(string, tag = "11")]
    pub vesper_version: String,
    /// CPU time of the launched program and of every descendant that was waited for.
    #[prost(uint64, optional, tag = "12")]
    pub user_ns: Option<u64>,
    #[prost(uint64, optional, tag = "13")]
    pub kernel_ns: Option<u64>,
    /// Of the same processes.
    #[prost(uint64, optional, tag = "60")]
    pub page_faults: Option<u64>,
    /// The part of `page_faults` that had to read from a disk.
    #[prost(uint64, optional, tag = "61")]
    pub major_faults: Option<u64>,
    #[prost(message, optional, tag = "14")]
    pub instrumentation: Option<Instrumentation>,
    /// The name of the session that recorded it. Such a run has any number of root processes, and no command.
    #[prost(string, optional, tag = "15")]
    pub session: Option<String>,
    /// What a target called the run, through the API.
    #[prost(string, optional, tag = "16")]
    pub name: Option<String>,
    /// Some of the run was switched off, so the slices do not account for its wall or CPU time.
    #[prost(bool, tag = "17")]
    pub was_switched: bool,
    /// The name of the machine that it ran on.
    #[prost(string, optional, tag = "30")]
    pub host: Option<String>,
    /// The other tool's format that it was made from, such as `pprof`.
    #[prost(string, optional, tag = "31")]
    pub imported_from: Option<String>,
    /// Its number, from 1, in a session that closes a profile every so often.
    #[prost(uint32, optional, tag = "32")]
    pub part: Option<u32>,
    /// The mean distance between samples, where allocations were sampled.
    #[prost(uint64, optional, tag = "20")]
    pub period_bytes: Option<u64>,
}

impl Run {
    /// Whether a thread gets samples while it is blocked.
    pub fn counts_waiting(&self) -> bool {
        self.sampling.as_ref().is_some_and(|sampling| sampling.event == "wall")
    }

    /// An imported run may have no such column, and weigh its stacks in other ways only.
    pub fn counts_samples(&self) -> bool {
        self.metrics.iter().any(|metric| metric.name == Metric::SAMPLES)
    }

    /// The values of `--slowest`.
    pub fn slowest(&self) -> &[String] {
        self.instrumentation.as_ref().map_or(&[], |it| &it.slowest)
    }

    pub fn has_timeline(&self) -> bool {
        self.instrumentation.as_ref().is_some_and(|it| it.timeline_limit.is_some())
    }

    pub fn is_memory(&self) -> bool {
        self.method() == Method::Memory
    }

    pub fn is_contention(&self) -> bool {
        self.method() == Method::Contention
    }

    /// The column that counts samples, allocations or contentions.
    pub fn samples_metric(&self) -> usize {
        let name = match self.method() {
            Method::Memory => crate::HeapMetric::Allocations.name(),
            Method::Contention => crate::LockMetric::Contentions.name(),
            _ => Metric::SAMPLES,
        };
        self.metrics.iter().position(|metric| metric.name == name).unwrap_or(0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum Method {
    Sample = 0,
    Instrument = 1,
    Memory = 2,
    Contention = 3,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Method::Sample => "sample",
            Method::Instrument => "instrument",
            Method::Memory => "memory",
            Method::Contention => "contention",
        }
    }
}

/// A quantity that adds up along call paths. Views show it as `inclusive_NAME` and `exclusive_NAME`.
#[derive(Clone, PartialEq, Message)]
pub struct Metric {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(enumeration = "Unit", tag = "2")]
    pub unit: i32,
    #[prost(bool, tag = "3")]
    pub estimated: bool,
}

impl Metric {
    /// Sampling periods. A sample that stands for several periods counts as that many.
    pub const SAMPLES: &str = "samples";
    /// Occurrences of an event that is not a clock, such as page faults.
    pub const EVENTS: &str = "events";
    /// Wall time, less the probes' cost.
    pub const ELAPSED: &str = "elapsed";
    /// The part of the elapsed time that was spent running in user mode.
    pub const APPLICATION: &str = "application";
    /// Entries to the path's last function.
    pub const CALLS: &str = "calls";
    /// The probes' cost, which has been taken out of the path's elapsed time.
    pub const PROBE: &str = "probe";
    /// The part of the path's own elapsed time that was shared out by samples, and not read from the clock.
    pub const ESTIMATED: &str = "estimated";
    /// The part of the path's calls that were only counted.
    pub const UNTIMED: &str = "untimed";

    pub fn count(name: &str) -> Metric {
        Metric { name: name.to_owned(), unit: Unit::Count.into(), estimated: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum Unit {
    Count = 0,
    Nanoseconds = 1,
    Bytes = 2,
}

#[derive(Clone, PartialEq, Message)]
pub struct Sampling {
    /// `cpu`, `wall`, `page-faults`, `syscalls` or the name of a counter.
    #[prost(string, tag = "1")]
    pub event: String,
    /// The time that one sample stands for, when the event is a clock.
    #[prost(uint64, optional, tag = "2")]
    pub period_ns: Option<u64>,
    /// The events that one sample stands for, when that is fixed.
    #[prost(uint64, optional, tag = "3")]
    pub period_events: Option<u64>,
    /// `perf`, `timer` or `ptrace`.
    #[prost(string, tag = "4")]
    pub sampler: String,
    /// Whether time in the kernel gives samples too, under a `[kernel]` frame.
    #[prost(bool, tag = "5")]
    pub includes_kernel: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Instrumentation {
    #[prost(enumeration = "Timing", tag = "1")]
    pub timing: i32,
    /// What the recorder was asked to probe. A file that was instrumented on disk has a selection of its own.
    #[prost(message, optional, tag = "2")]
    pub selection: Option<ProbeSelection>,
    /// The values of `--slowest`.
    #[prost(string, repeated, tag = "50")]
    pub slowest: Vec<String>,
    /// How many calls the timeline has room for, if there is one.
    #[prost(uint32, optional, tag = "51")]
    pub timeline_limit: Option<u32>,
}

/// The values of `--include`, `--exclude`, `--include-small` and `--module`.
#[derive(Clone, PartialEq, Message)]
pub struct ProbeSelection {
    #[prost(string, repeated, tag = "1")]
    pub include: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub exclude: Vec<String>,
    #[prost(bool, tag = "3")]
    pub include_small: bool,
    #[prost(string, repeated, tag = "4")]
    pub modules: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum Timing {
    /// The metrics are elapsed, application, calls and probe, and then any counters.
    Exact = 0,
    /// The only metric is calls.
    Counts = 1,
    /// The metrics are elapsed, application, calls, probe, estimated and untimed. There are no counters.
    Adaptive = 2,
}
