use rustc_hash::FxHashMap;
use vesper_profile::{Column, LocationKind, PathNode, Slice, Update};
use vesper_unwind::Frame;

use crate::PathTable;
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
    paths: PathTable,
    /// By the slice's start, the thread and the path.
    weights: FxHashMap<(u64, u32, u32), Weight>,
    /// The last path, from its root. The next one mostly shares its outer frames.
    recent: Vec<(Frame, u32)>,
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
        let kind = if frame.is_call { LocationKind::Call } else { LocationKind::Instruction };
        let location = self.paths.location(frame.module, frame.address, kind);
        self.paths.path(PathNode { parent, location })
    }

    pub fn add(&mut self, time_ns: u64, thread: u32, path: u32, weight: Weight) {
        let sum = self.weights.entry((self.grid.slice(time_ns).start, thread, path)).or_default();
        sum.samples += weight.samples;
        sum.events += weight.events;
    }

    pub fn has_new_modules(&self) -> bool {
        self.paths.has_new_modules()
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
        let slices = rows.chunk_by(|(a, _), (b, _)| a.0 == b.0).map(slice).collect();
        self.paths.take(Update { slices, ..Update::default() })
    }
}
