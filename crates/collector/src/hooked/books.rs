use std::ops::Range;

use rustc_hash::FxHashMap;
use vesper_profile::{
    Class, Column, CutStacks, Heap, HeapMetric, LockMetric, Method, Notice, Quality, Slice, Thread,
};
use vesper_sampler::{Assemblies, Batch, Modules, Table, Tally};

use crate::damage::{self, WILD_SUM};
use crate::slicing::is_overdue;

/// The method with the most metrics fills it.
pub type Values = [u64; HeapMetric::ALL.len()];

/// By the profile's ids.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub thread: u32,
    pub path: u32,
    pub class: u32,
}

/// A slice's number, and the last mark at which its values hold.
type Sheet = (u32, Option<u64>);

/// What all processes add to.
pub struct Books {
    pub method: Method,
    pub modules: Modules,
    pub assemblies: Assemblies,
    pub tally: Tally,
    pub threads: Table<Thread>,
    /// What is new since the last batch.
    pub heap: Heap,
    /// Some target has written over its tallies.
    pub is_damaged: bool,
    /// Of the modules that could not be read.
    unreadable: Vec<Notice>,
    /// Of all values.
    sum: u64,
    stacks_taken: u64,
    /// By the key of the outermost module that was found.
    cut_stacks: FxHashMap<u32, u64>,
    classes: FxHashMap<Class, u32>,
    /// By number. What stays live is written last, into the slice in which it was allocated.
    slices: Vec<Range<u64>>,
    rows: Vec<((Sheet, Row), Values)>,
}

impl Books {
    pub fn new(method: Method, first_slice_ns: u64) -> Books {
        let (tally, threads, heap, stacks_taken, cut_stacks, classes, rows) = Default::default();
        let slices = Vec::from_iter(Some(0..first_slice_ns));
        Books {
            method,
            modules: Modules::new(),
            assemblies: Assemblies::default(),
            tally,
            threads,
            heap,
            is_damaged: false,
            unreadable: Vec::new(),
            sum: 0,
            stacks_taken,
            cut_stacks,
            classes,
            slices,
            rows,
        }
    }

    pub fn class(&mut self, class: Class) -> u32 {
        let next = self.classes.len() as u32;
        *self.classes.entry(class).or_insert_with_key(|class| {
            self.heap.classes.push(class.clone());
            next
        })
    }

    /// They stand for `weight` allocations or waits.
    pub fn count_stacks(&mut self, stacks: u64, cut_in: Option<u32>, weight: u64) {
        self.stacks_taken = self.stacks_taken.saturating_add(stacks);
        if let Some(module) = cut_in.filter(|_| weight > 0) {
            let cut = self.cut_stacks.entry(module).or_default();
            *cut = cut.saturating_add(weight);
        }
    }

    pub fn slice_number(&self) -> u32 {
        self.slices.len() as u32 - 1
    }

    pub fn slice(&self) -> Range<u64> {
        self.slice_at(self.slice_number().into())
    }

    /// The number comes from a target.
    pub fn slice_at(&self, number: u64) -> Range<u64> {
        self.slices[number.min(self.slice_number().into()) as usize].clone()
    }

    /// After a reading. Waits have times, and go to the next slice instead.
    pub fn stretch(&mut self, now_ns: u64) {
        if let Some(present) = self.slices.last_mut().filter(|_| self.method == Method::Memory)
            && is_overdue(present.end, now_ns)
        {
            present.end = now_ns;
        }
    }

    /// It may cut the present one short.
    pub fn next_slice(&mut self, next: Range<u64>) {
        self.slices.last_mut().into_iter().for_each(|last| last.end = last.end.min(next.start));
        self.slices.push(next);
    }

    pub fn add(&mut self, (slice, held_until_ns): Sheet, row: Row, values: Values) {
        // The slice's number comes from a target, which may be one ahead while it is being read.
        self.is_damaged |= slice > self.slice_number() + 1;
        self.push((slice.min(self.slice_number()), held_until_ns), row, values);
    }

    /// For what came after the present slice's end, which a reading that is late finds too.
    pub fn add_to_next(&mut self, row: Row, values: Values) {
        self.push((self.slice_number() + 1, None), row, values);
    }

    fn push(&mut self, sheet: Sheet, row: Row, values: Values) {
        // So that a target that scribbles cannot make a total overflow.
        if values.iter().any(|&value| value >= WILD_SUM) || self.sum > u64::MAX / 2 {
            self.is_damaged = true;
        } else if values != Values::default() {
            self.sum += values.iter().sum::<u64>();
            self.rows.push(((sheet, row), values));
        }
    }

    pub fn take(&mut self, mut notices: Vec<Notice>) -> Batch {
        if self.is_damaged {
            notices.insert(0, Notice::warning(damage::warning("A program")));
        }
        let (mut update, new_modules) = self.tally.take(false);
        self.unreadable.extend(new_modules.iter().filter_map(|&(key, id)| self.modules.warning(key, id)));
        notices.extend_from_slice(&self.unreadable);
        let modules: Vec<_> =
            new_modules.into_iter().map(|(key, id)| self.modules.hand_over(key, id)).collect();
        update.modules = modules.iter().map(|image| image.module.clone()).collect();
        update.slices = self.take_slices();
        (update.threads, update.heap) = (self.threads.take_changes(), std::mem::take(&mut self.heap));
        let cut = |(&key, &samples): (&u32, &u64)| {
            let reason = match self.modules.module(key) {
                module if module.marker().is_some() => "they led outside any known code".to_owned(),
                module => format!("{} has no unwind information there", module.name()),
            };
            CutStacks { reason, samples }
        };
        let mut cut_stacks: Vec<_> = self.cut_stacks.iter().map(cut).collect();
        cut_stacks.sort_by_key(|cut| std::cmp::Reverse(cut.samples));
        update.quality =
            Some(Quality { samples_taken: self.stacks_taken, cut_stacks, notices, ..Quality::default() });
        Batch { update, modules, events_so_far: 0 }
    }

    fn take_slices(&mut self) -> Vec<Slice> {
        let mut rows = std::mem::take(&mut self.rows);
        rows.sort_unstable_by_key(|(key, _)| *key);
        rows.dedup_by(|(key, values), (kept_key, kept)| {
            key == kept_key && {
                kept.iter_mut().zip(values).for_each(|(sum, value)| *sum = sum.saturating_add(*value));
                true
            }
        });
        let columns =
            if self.method == Method::Memory { HeapMetric::ALL.len() } else { LockMetric::ALL.len() };
        let slice = |rows: &[((Sheet, Row), Values)]| {
            let (((number, held_until_ns), _), _) = rows[0];
            let Range { start, end } = self.slice_at(number.into());
            let ids = |id: fn(&Row) -> u32| rows.iter().map(|((_, row), _)| id(row)).collect();
            let column = |index| Column { values: rows.iter().map(|(_, values)| values[index]).collect() };
            Slice {
                start_ns: start,
                length_ns: end - start,
                threads: ids(|row| row.thread),
                paths: ids(|row| row.path),
                classes: ids(|row| row.class),
                columns: (0..columns).map(column).collect(),
                held_until_ns,
            }
        };
        rows.chunk_by(|((one, _), _), ((next, _), _)| one == next).map(slice).collect()
    }
}
