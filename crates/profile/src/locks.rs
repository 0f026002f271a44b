//! What a profile of contention has beside its slices. Its resources are [classes](crate::Class).

use prost::Message;

use crate::{ClassKind, Metric, Unit};

/// One of the longer waits. The slices hold its time already.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct LockWait {
    #[prost(uint32, tag = "1")]
    pub thread: u32,
    #[prost(uint32, tag = "2")]
    pub path: u32,
    #[prost(uint32, tag = "3")]
    pub class: u32,
    #[prost(uint64, tag = "4")]
    pub start_ns: u64,
    #[prost(uint64, tag = "5")]
    pub end_ns: u64,
    /// Its process or the recording ended first.
    #[prost(bool, tag = "6")]
    pub is_open: bool,
    /// For such a wait, the thread that had the lock when it began.
    #[prost(uint32, optional, tag = "7")]
    pub holder_tid: Option<u32>,
}

impl LockWait {
    pub fn length_ns(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns)
    }
}

/// The columns of such a profile, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockMetric {
    /// The time spent waiting for a lock.
    Blocked,
    Contentions,
    /// The same time, on the paths that let go of the lock.
    Caused,
    /// The time spent waiting for a condition, a join or the like.
    Idle,
    IdleWaits,
}

impl LockMetric {
    pub const ALL: [LockMetric; 5] = [
        LockMetric::Blocked,
        LockMetric::Contentions,
        LockMetric::Caused,
        LockMetric::Idle,
        LockMetric::IdleWaits,
    ];

    pub fn name(self) -> &'static str {
        ["blocked", "contentions", "caused", "idle", "idle_waits"][self as usize]
    }

    pub fn metrics() -> Vec<Metric> {
        let metric = |of: LockMetric| {
            let is_count = matches!(of, LockMetric::Contentions | LockMetric::IdleWaits);
            let unit = if is_count { Unit::Count } else { Unit::Nanoseconds };
            Metric { unit: unit.into(), ..Metric::count(of.name()) }
        };
        LockMetric::ALL.map(metric).into()
    }
}

impl ClassKind {
    /// Whether a wait for a resource of this kind is contention.
    pub fn is_lock(self) -> bool {
        !matches!(self, ClassKind::Condition | ClassKind::Join | ClassKind::Barrier | ClassKind::Futex)
    }
}
