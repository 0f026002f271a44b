use prost::Message;

/// What call paths gained in one stretch of time. Row `i` is `threads[i]`, `paths[i]` and the `i`th
/// value of each column.
///
/// Slices lie on one grid, which marks may cut finer, so two of them begin together or do not overlap.
/// Of those that begin together, one that Vesper read late is the longer.
#[derive(Clone, PartialEq, Message)]
pub struct Slice {
    #[prost(uint64, tag = "1")]
    pub start_ns: u64,
    #[prost(uint64, tag = "2")]
    pub length_ns: u64,
    #[prost(uint32, repeated, tag = "3")]
    pub threads: Vec<u32>,
    #[prost(uint32, repeated, tag = "4")]
    pub paths: Vec<u32>,
    /// One for each of the run's metrics. Values are exclusive: they belong to the path's last frame.
    #[prost(message, repeated, tag = "5")]
    pub columns: Vec<Column>,
    /// In a memory profile, what each row's allocations were of, and in one of contention its lock. Otherwise empty.
    #[prost(uint32, repeated, tag = "6")]
    pub classes: Vec<u32>,
    /// It holds only bytes that were still live at the mark of this time, and were freed before the next. So it
    /// counts only in a range that ends no later.
    #[prost(uint64, optional, tag = "7")]
    pub held_until_ns: Option<u64>,
}

impl Slice {
    pub fn end_ns(&self) -> u64 {
        self.start_ns.saturating_add(self.length_ns)
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Column {
    #[prost(uint64, repeated, tag = "1")]
    pub values: Vec<u64>,
}

/// The shortest and the longest call, in elapsed time, that one thread made on one path in the whole run.
/// Of several records for the same two, the least `min_ns` and the greatest `max_ns` hold.
///
/// They cover only timed calls, and still hold the cost of the probes of untimed callees.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Extremes {
    #[prost(uint32, tag = "1")]
    pub thread: u32,
    #[prost(uint32, tag = "2")]
    pub path: u32,
    /// `None` while no call is known to have ended.
    #[prost(uint64, optional, tag = "3")]
    pub min_ns: Option<u64>,
    #[prost(uint64, tag = "4")]
    pub max_ns: u64,
}
