use prost::Message;

use crate::{
    Extremes, Heap, Inconsistency, Location, LocationKind, LockWait, Mark, Module, PathNode, Process,
    Quality, Run, SingleCalls, Slice, Symbols, Thread, Update,
};

/// An [`Update`] as it is stored. The two largest tables go by column, which compresses better.
#[derive(Message)]
pub struct StoredUpdate {
    #[prost(message, optional, tag = "1")]
    run: Option<Run>,
    #[prost(message, optional, tag = "2")]
    quality: Option<Quality>,
    #[prost(message, repeated, tag = "3")]
    processes: Vec<Process>,
    #[prost(message, repeated, tag = "4")]
    threads: Vec<Thread>,
    #[prost(message, repeated, tag = "5")]
    modules: Vec<Module>,
    #[prost(uint32, repeated, tag = "6")]
    location_modules: Vec<u32>,
    #[prost(uint64, repeated, tag = "7")]
    location_addresses: Vec<u64>,
    #[prost(enumeration = "LocationKind", repeated, tag = "8")]
    location_kinds: Vec<i32>,
    /// How many nodes back the parent is; 0 for a root.
    #[prost(uint32, repeated, tag = "9")]
    path_parent_distances: Vec<u32>,
    #[prost(uint32, repeated, tag = "10")]
    path_locations: Vec<u32>,
    #[prost(message, repeated, tag = "11")]
    slices: Vec<Slice>,
    #[prost(message, optional, tag = "12")]
    symbols: Option<Symbols>,
    #[prost(message, repeated, tag = "13")]
    extremes: Vec<Extremes>,
    #[prost(message, repeated, tag = "14")]
    marks: Vec<Mark>,
    #[prost(message, optional, tag = "20")]
    heap: Option<Heap>,
    #[prost(message, optional, tag = "50")]
    single_calls: Option<SingleCalls>,
    #[prost(message, repeated, tag = "40")]
    lock_waits: Vec<LockWait>,
    #[prost(bytes = "vec", tag = "100")]
    padding: Vec<u8>,
}

impl StoredUpdate {
    /// It can be put after any other, since two messages in a row are one.
    pub fn padding(padding: Vec<u8>) -> StoredUpdate {
        StoredUpdate { padding, ..StoredUpdate::default() }
    }

    /// `first_path` is the id that the update's first path gets.
    pub fn new(update: Update, first_path: u32) -> StoredUpdate {
        let distance = |(node, id): (&PathNode, u32)| node.parent.map_or(0, |parent| id - parent);
        StoredUpdate {
            run: update.run,
            quality: update.quality,
            processes: update.processes,
            threads: update.threads,
            modules: update.modules,
            location_modules: update.locations.iter().map(|location| location.module).collect(),
            location_addresses: update.locations.iter().map(|location| location.address).collect(),
            location_kinds: update.locations.iter().map(|location| location.kind.into()).collect(),
            path_parent_distances: update.paths.iter().zip(first_path..).map(distance).collect(),
            path_locations: update.paths.iter().map(|node| node.location).collect(),
            slices: update.slices,
            extremes: update.extremes,
            marks: update.marks,
            heap: Some(update.heap).filter(|heap| *heap != Heap::default()),
            single_calls: Some(update.single_calls).filter(|calls| *calls != SingleCalls::default()),
            lock_waits: update.lock_waits,
            symbols: Some(update.symbols),
            padding: Vec::new(),
        }
    }

    pub fn into_update(self, first_path: u32) -> Result<Update, Inconsistency> {
        let count = self.location_modules.len();
        if self.location_addresses.len() != count || self.location_kinds.len() != count {
            return Err(Inconsistency("locations"));
        }
        if self.path_parent_distances.len() != self.path_locations.len() {
            return Err(Inconsistency("call paths"));
        }
        let location = |i: usize| {
            let kind = self.location_kinds[i].try_into().or(Err(Inconsistency("locations")))?;
            Ok(Location { module: self.location_modules[i], address: self.location_addresses[i], kind })
        };
        let node = |((&distance, &location), id): ((&u32, &u32), u32)| {
            let parent = id.checked_sub(distance).ok_or(Inconsistency("call paths"))?;
            Ok(PathNode { parent: (distance != 0).then_some(parent), location })
        };
        let columns = self.path_parent_distances.iter().zip(&self.path_locations);
        Ok(Update {
            locations: (0..count).map(location).collect::<Result<_, _>>()?,
            paths: columns.zip(first_path..).map(node).collect::<Result<_, _>>()?,
            run: self.run,
            quality: self.quality,
            processes: self.processes,
            threads: self.threads,
            modules: self.modules,
            slices: self.slices,
            extremes: self.extremes,
            marks: self.marks,
            heap: self.heap.unwrap_or_default(),
            single_calls: self.single_calls.unwrap_or_default(),
            lock_waits: self.lock_waits,
            symbols: self.symbols.unwrap_or_default(),
        })
    }
}
