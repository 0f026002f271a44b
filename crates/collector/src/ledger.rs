//! Call paths, and their figures by thread and slice of time.

use rustc_hash::FxHashMap;
use vesper_profile::{Column, Extremes, LocationKind, PathNode, SingleCalls, Slice, Timing, Update};
use vesper_protocol::area::MOST_COUNTERS;
use vesper_sampler::PathTable;

use crate::Settings;
use crate::modules::Function;
use crate::slicing::is_overdue;

/// Of one path's last function alone. Times are nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    pub elapsed: u64,
    pub application: u64,
    pub calls: u64,
    pub probe: u64,
    pub counted: [u64; MOST_COUNTERS],
    /// The part of `elapsed` that was shared out, and of `calls` that was not timed.
    pub estimated: u64,
    pub untimed: u64,
}

impl Figures {
    pub fn columns(&self) -> [u64; COLUMNS] {
        let [first, second, third] = self.counted;
        [
            self.elapsed,
            self.application,
            self.calls,
            self.probe,
            first,
            second,
            third,
            self.estimated,
            self.untimed,
        ]
    }

    pub fn combine(&self, other: &Figures, with: impl Fn(u64, u64) -> u64) -> Figures {
        let (ours, theirs) = (self.columns(), other.columns());
        let [elapsed, application, calls, probe, counted @ .., estimated, untimed]: [u64; COLUMNS] =
            std::array::from_fn(|column| with(ours[column], theirs[column]));
        Figures { elapsed, application, calls, probe, counted, estimated, untimed }
    }
}

const COLUMNS: usize = 6 + MOST_COUNTERS;
const CALLS_COLUMN: usize = 2;
const USUAL_COLUMNS: usize = 4;

pub struct Ledger {
    columns: Vec<usize>,
    paths: PathTable,
    /// The start and the length of the present slice, and its rows by thread and path.
    slice: (u64, u64),
    rows: Vec<((u32, u32), Figures)>,
    extremes: FxHashMap<(u32, u32), Extremes>,
    update: Update,
}

impl Ledger {
    pub fn new(settings: &Settings, first_slice_ns: u64) -> Ledger {
        Ledger {
            columns: match settings.timing {
                Timing::Counts => vec![CALLS_COLUMN],
                Timing::Exact => (0..settings.metrics().len()).collect(),
                Timing::Adaptive => {
                    (0..USUAL_COLUMNS).chain(USUAL_COLUMNS + MOST_COUNTERS..COLUMNS).collect()
                }
            },
            paths: PathTable::default(),
            slice: (0, first_slice_ns),
            rows: Vec::new(),
            extremes: FxHashMap::default(),
            update: Update::default(),
        }
    }

    pub fn location(&mut self, function: Function) -> u32 {
        self.paths.location(function.module, function.address, LocationKind::Function)
    }

    pub fn path(&mut self, node: PathNode) -> u32 {
        self.paths.path(node)
    }

    pub fn add(&mut self, thread: u32, path: u32, figures: Figures) {
        if figures != Figures::default() {
            self.rows.push(((thread, path), figures));
        }
    }

    pub fn add_extremes(&mut self, new: Extremes) {
        let known = self.extremes.entry((new.thread, new.path)).or_insert(new);
        known.min_ns = known.min_ns.into_iter().chain(new.min_ns).min();
        known.max_ns = known.max_ns.max(new.max_ns);
    }

    /// Those of the next batch.
    pub fn single_calls(&mut self) -> &mut SingleCalls {
        &mut self.update.single_calls
    }

    pub fn slice_end(&self) -> u64 {
        self.slice.0 + self.slice.1
    }

    /// Before rows are closed.
    pub fn stretch(&mut self, now_ns: u64) {
        if is_overdue(self.slice_end(), now_ns) {
            self.slice.1 = now_ns - self.slice.0;
        }
    }

    /// Ends the present slice, and begins one that ends at `end_ns`.
    pub fn next_slice(&mut self, end_ns: u64) {
        self.close_rows();
        self.slice = (self.slice_end(), end_ns - self.slice_end());
    }

    /// Ends the present slice at `time_ns`, or at its own end if that is past. The next ends at `end_ns`.
    pub fn cut(&mut self, time_ns: u64, end_ns: u64) {
        self.slice.1 = self.slice.1.min(time_ns - self.slice.0);
        self.close_rows();
        self.slice = (time_ns, end_ns - time_ns);
    }

    fn close_rows(&mut self) {
        self.rows.sort_unstable_by_key(|(key, _)| *key);
        self.rows.dedup_by(|(key, figures), (kept_key, kept)| {
            key == kept_key && {
                *kept = kept.combine(figures, u64::saturating_add);
                true
            }
        });
        let rows = std::mem::take(&mut self.rows);
        let column = |index| Column { values: rows.iter().map(|(_, row)| row.columns()[index]).collect() };
        self.update.slices.extend((!rows.is_empty()).then(|| Slice {
            start_ns: self.slice.0,
            length_ns: self.slice.1,
            threads: rows.iter().map(|((thread, _), _)| *thread).collect(),
            paths: rows.iter().map(|((_, path), _)| *path).collect(),
            columns: self.columns.iter().copied().map(column).collect(),
            ..Slice::default()
        }));
    }

    pub fn has_new_modules(&self) -> bool {
        self.paths.has_new_modules()
    }

    /// What is new since the last call, and the key and id of each module that first appears in it.
    pub fn take(&mut self) -> (Update, Vec<(u32, u32)>) {
        self.close_rows();
        self.update.extremes = self.extremes.drain().map(|(_, extremes)| extremes).collect();
        self.update.extremes.sort_unstable_by_key(|extremes| (extremes.thread, extremes.path));
        self.paths.take(std::mem::take(&mut self.update))
    }
}
