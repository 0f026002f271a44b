use prost::Message;

/// What call paths gained in one stretch of time. Row `i` is `threads[i]`, `paths[i]` and the `i`th
/// value of each column.
///
/// Slices lie on one grid, so two of them cover the same stretch or do not overlap.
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
