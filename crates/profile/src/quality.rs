use prost::{Enumeration, Message};

/// The profile's own account of how far to trust it. The counts cover the whole run.
#[derive(Clone, PartialEq, Message)]
pub struct Quality {
    /// Stacks that were read. Fewer than the `samples` metric where one stands for several periods.
    #[prost(uint64, tag = "1")]
    pub samples_taken: u64,
    #[prost(uint64, tag = "2")]
    pub samples_lost: u64,
    /// Why stacks hang under `[truncated]`.
    #[prost(message, repeated, tag = "3")]
    pub cut_stacks: Vec<CutStacks>,
    #[prost(message, repeated, tag = "4")]
    pub notices: Vec<Notice>,
    /// What the probes of one timed call were found to cost, in picoseconds. It is subtracted from the times.
    #[prost(uint64, optional, tag = "5")]
    pub probe_cost_ps: Option<u64>,
    #[prost(message, repeated, tag = "6")]
    pub probed_modules: Vec<ProbedModule>,
}

/// What became of the functions of a module that ran with probes.
#[derive(Clone, PartialEq, Message)]
pub struct ProbedModule {
    #[prost(string, tag = "1")]
    pub path: String,
    #[prost(uint32, tag = "2")]
    pub probed: u32,
    /// Left out for being small.
    #[prost(uint32, tag = "3")]
    pub small: u32,
    /// Left out by `--include` or `--exclude`.
    #[prost(uint32, tag = "4")]
    pub excluded: u32,
    /// Selected, but not safe to rewrite. Their calls are not counted, and their time is their callers'.
    #[prost(message, repeated, tag = "5")]
    pub unprobed: Vec<Unprobed>,
    /// An assembly with ReadyToRun code, which the JIT had to compile again for the probes.
    #[prost(bool, tag = "6")]
    pub was_precompiled: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Unprobed {
    #[prost(string, tag = "1")]
    pub function: String,
    /// A phrase that can follow "because".
    #[prost(string, tag = "2")]
    pub reason: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct CutStacks {
    /// A phrase that can follow "because".
    #[prost(string, tag = "1")]
    pub reason: String,
    #[prost(uint64, tag = "2")]
    pub samples: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Notice {
    #[prost(enumeration = "NoticeKind", tag = "1")]
    pub kind: i32,
    /// Whole sentences: what happened, why, and what to do.
    #[prost(string, tag = "2")]
    pub text: String,
    /// The module whose symbols it concerns. Such a notice lapses when better symbols are applied.
    #[prost(uint32, optional, tag = "3")]
    pub module: Option<u32>,
}

impl Notice {
    pub fn warning(text: impl Into<String>) -> Notice {
        Notice { kind: NoticeKind::Warning.into(), text: text.into(), module: None }
    }

    pub fn fallback(text: impl Into<String>) -> Notice {
        Notice { kind: NoticeKind::Fallback.into(), text: text.into(), module: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum NoticeKind {
    /// Something is missing from the figures, or may mislead.
    Warning = 0,
    /// The usual mechanism was not available, and another was used.
    Fallback = 1,
}
