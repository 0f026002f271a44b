use rustc_hash::FxHashMap;
use vesper_profile::{Column, Location, LocationKind, PathNode, Slice, Update};
use vesper_unwind::Frame;

use crate::grid::Grid;

/// What one stack stands for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weight {
    pub samples: u64,
    pub events: u64,
}

impl Weight {
    pub fn periods(samples: u64) -> Weight {
        Weight { samples, events: 0 }
    }

    pub fn events(events: u64) -> Weight {
        Weight { samples: 1, events }
    }
}

/// Interns call paths, and sums their weights by thread and slice of time.
#[derive(Default)]
pub struct Tally {
    pub grid: Grid,
    module_ids: FxHashMap<u32, u32>,
    location_ids: FxHashMap<Frame, u32>,
    path_ids: FxHashMap<PathNode, u32>,
    /// By the slice's start, the thread and the path.
    weights: FxHashMap<(u64, u32, u32), Weight>,
    /// The last path, from its root. The next one mostly shares its outer frames.
    recent: Vec<(Frame, u32)>,
    new_modules: Vec<(u32, u32)>,
    new_locations: Vec<Location>,
    new_paths: Vec<PathNode>,
}

impl Tally {
    /// `frames` come root first, and are at least one.
    pub fn path(&mut self, frames: impl Iterator<Item = Frame>) -> u32 {
        let mut path = None;
        for (depth, frame) in frames.enumerate() {
            if self.recent.get(depth).is_none_or(|(recent, _)| *recent != frame) {
                self.recent.truncate(depth);
                let child = self.child(path, frame);
                self.recent.push((frame, child));
            }
            path = Some(self.recent[depth].1);
        }
        path.expect("a stack has a frame or is marked as cut")
    }

    pub fn child(&mut self, parent: Option<u32>, frame: Frame) -> u32 {
        let node = PathNode { parent, location: self.location(frame) };
        let next = self.path_ids.len() as u32;
        *self.path_ids.entry(node).or_insert_with(|| {
            self.new_paths.push(node);
            next
        })
    }

    fn location(&mut self, frame: Frame) -> u32 {
        let next = self.location_ids.len() as u32;
        *self.location_ids.entry(frame).or_insert_with(|| {
            let next_module = self.module_ids.len() as u32;
            let module = *self.module_ids.entry(frame.module).or_insert_with(|| {
                self.new_modules.push((frame.module, next_module));
                next_module
            });
            let kind = if frame.is_call { LocationKind::Call } else { LocationKind::Instruction };
            self.new_locations.push(Location { module, address: frame.address, kind });
            next
        })
    }

    pub fn add(&mut self, time_ns: u64, thread: u32, path: u32, weight: Weight) {
        let sum = self.weights.entry((self.grid.slice(time_ns).start, thread, path)).or_default();
        sum.samples += weight.samples;
        sum.events += weight.events;
    }

    pub fn has_new_modules(&self) -> bool {
        !self.new_modules.is_empty()
    }

    /// What is new since the last call, and the key and id of each module that first appears in it.
    pub fn take(&mut self, with_events: bool) -> (Update, Vec<(u32, u32)>) {
        let mut rows: Vec<_> = self.weights.drain().collect();
        rows.sort_unstable_by_key(|(key, _)| *key);
        let slice = |rows: &[((u64, u32, u32), Weight)]| {
            let column =
                |value: fn(&Weight) -> u64| Column { values: rows.iter().map(|(_, w)| value(w)).collect() };
            let events = with_events.then(|| column(|weight| weight.events));
            let ((start_ns, ..), _) = rows[0];
            Slice {
                start_ns,
                length_ns: self.grid.slice(start_ns).end - start_ns,
                threads: rows.iter().map(|((_, thread, _), _)| *thread).collect(),
                paths: rows.iter().map(|((_, _, path), _)| *path).collect(),
                columns: events.into_iter().chain([column(|weight| weight.samples)]).collect(),
                ..Slice::default()
            }
        };
        let update = Update {
            locations: std::mem::take(&mut self.new_locations),
            paths: std::mem::take(&mut self.new_paths),
            slices: rows.chunk_by(|(a, _), (b, _)| a.0 == b.0).map(slice).collect(),
            ..Update::default()
        };
        (update, std::mem::take(&mut self.new_modules))
    }
}
