//! What a memory profile has beside its slices.

use prost::{Enumeration, Message};

#[derive(Clone, PartialEq, Message)]
pub struct Heap {
    #[prost(message, repeated, tag = "1")]
    pub classes: Vec<Class>,
    /// For each process, in order of time.
    #[prost(message, repeated, tag = "2")]
    pub sizes: Vec<HeapSize>,
    #[prost(message, repeated, tag = "3")]
    pub deaths: Vec<Deaths>,
}

/// What the rows of a slice were allocations of, or waits for.
#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub struct Class {
    #[prost(enumeration = "ClassKind", tag = "1")]
    pub kind: i32,
    /// Of a type, as its language writes it. Of a lock, its symbol if it has one.
    #[prost(string, tag = "2")]
    pub name: String,
    /// Of a size, in bytes.
    #[prost(uint64, tag = "3")]
    pub smallest: u64,
    #[prost(uint64, tag = "4")]
    pub largest: u64,
    /// Of a lock, the first wait for it.
    #[prost(uint32, optional, tag = "40")]
    pub path: Option<u32>,
}

impl Class {
    pub fn of_kind(kind: ClassKind) -> Class {
        Class { kind: kind.into(), ..Class::default() }
    }

    pub fn of_size(smallest: u64, largest: u64) -> Class {
        Class { smallest, largest, ..Class::of_kind(ClassKind::Size) }
    }

    pub fn of_type(name: impl Into<String>) -> Class {
        Class { name: name.into(), ..Class::of_kind(ClassKind::Type) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum ClassKind {
    Unknown = 0,
    /// Native blocks in a range of sizes.
    Size = 1,
    /// Anonymous mappings. Only the metrics of mapped bytes count them.
    Mapping = 2,
    Type = 3,
    Mutex = 4,
    ReadWriteLock = 5,
    Semaphore = 6,
    /// .NET's `lock`.
    ManagedLock = 7,
    Condition = 8,
    Join = 9,
    Barrier = 10,
    /// One that is not known to be a lock, such as that of a parked thread.
    Futex = 11,
}

/// A process's recorded blocks that were live at a moment. It holds until the next.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct HeapSize {
    #[prost(uint32, tag = "1")]
    pub process: u32,
    #[prost(uint64, tag = "2")]
    pub time_ns: u64,
    #[prost(uint64, tag = "3")]
    pub bytes: u64,
    /// The most since the one before.
    #[prost(uint64, tag = "4")]
    pub highest_bytes: u64,
    #[prost(uint64, tag = "5")]
    pub mapped_bytes: u64,
}

/// Objects of one class that a garbage collector freed. Several records for the same three add up.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Deaths {
    #[prost(uint32, tag = "1")]
    pub process: u32,
    #[prost(uint32, tag = "2")]
    pub class: u32,
    #[prost(enumeration = "Generation", tag = "3")]
    pub generation: i32,
    #[prost(uint64, tag = "4")]
    pub instances: u64,
    #[prost(uint64, tag = "5")]
    pub bytes: u64,
}

/// Where an object was when it died.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum Generation {
    Zero = 0,
    One = 1,
    Two = 2,
    /// The heaps of large and of pinned objects.
    Large = 3,
}

/// The columns of a memory profile, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeapMetric {
    Bytes,
    Allocations,
    /// Not freed by the end of its process, or of the recording.
    LiveBytes,
    LiveAllocations,
    /// Live when its process's heap was largest.
    PeakBytes,
    /// Freed by its own thread before that allocated again.
    ShortLived,
    /// Live at the mark that ends a range of time; see [`Slice::held_until_ns`](crate::Slice::held_until_ns).
    HeldBytes,
    MappedBytes,
    LiveMappedBytes,
}

impl HeapMetric {
    pub const ALL: [HeapMetric; 9] = [
        HeapMetric::Bytes,
        HeapMetric::Allocations,
        HeapMetric::LiveBytes,
        HeapMetric::LiveAllocations,
        HeapMetric::PeakBytes,
        HeapMetric::ShortLived,
        HeapMetric::HeldBytes,
        HeapMetric::MappedBytes,
        HeapMetric::LiveMappedBytes,
    ];

    pub fn name(self) -> &'static str {
        match self {
            HeapMetric::Bytes => "bytes",
            HeapMetric::Allocations => "allocations",
            HeapMetric::LiveBytes => "live_bytes",
            HeapMetric::LiveAllocations => "live_allocations",
            HeapMetric::PeakBytes => "peak_bytes",
            HeapMetric::ShortLived => "short_lived",
            HeapMetric::HeldBytes => "held_bytes",
            HeapMetric::MappedBytes => "mapped_bytes",
            HeapMetric::LiveMappedBytes => "live_mapped_bytes",
        }
    }

    /// Mappings are never sampled.
    pub fn metrics(is_sampled: bool) -> Vec<crate::Metric> {
        let metric = |of: HeapMetric| crate::Metric {
            name: of.name().to_owned(),
            unit: if of.name().ends_with("bytes") { crate::Unit::Bytes } else { crate::Unit::Count }.into(),
            estimated: is_sampled && !of.name().contains("mapped"),
        };
        HeapMetric::ALL.map(metric).into()
    }
}
