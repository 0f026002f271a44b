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
}

impl Run {
    /// Whether a thread gets samples while it is blocked.
    pub fn counts_waiting(&self) -> bool {
        self.sampling.as_ref().is_some_and(|sampling| sampling.event == "wall")
    }

    /// The column that counts samples.
    pub fn samples_metric(&self) -> usize {
        self.metrics.iter().position(|metric| metric.name == Metric::SAMPLES).unwrap_or(0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum Method {
    Sample = 0,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Method::Sample => "sample",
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
