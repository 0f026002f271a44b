//! One process at a time, each at a cost that follows its own figures and not the whole profile's.

use std::sync::Arc;

use vesper_profile::{CallLengths, Deaths, Extremes, Process, Profile, Slice};

use crate::Selection;
use crate::figures::add;

/// What the profile's tables hold of one process.
#[derive(Default)]
pub(crate) struct Holdings<'a> {
    threads: Vec<usize>,
    rows: Vec<(&'a Slice, usize)>,
    extremes: Vec<&'a Extremes>,
    lengths: Vec<&'a CallLengths>,
    deaths: Vec<&'a Deaths>,
}

/// It lends one selection again and again, since a new one has an entry for every thread of the profile.
pub struct ByProcess<'s, 'a> {
    whole: &'s Selection<'a>,
    waiting: std::vec::IntoIter<(&'a Process, Holdings<'a>)>,
    latest: Option<&'a Process>,
    part: Selection<'a>,
}

impl<'a> ByProcess<'_, 'a> {
    pub fn next_process(&mut self) -> Option<(&'a Process, &Selection<'a>)> {
        let (process, holdings) = self.waiting.next()?;
        let (whole, part) = (self.whole, &mut self.part);
        if let Some(latest) = self.latest.replace(process) {
            part.processes[latest.id as usize] = false;
        }
        for &thread in part.holdings.iter().flat_map(|latest| &latest.threads) {
            part.threads[thread] = false;
            part.by_thread[thread].fill(0);
        }
        part.processes[process.id as usize] = true;
        part.totals.fill(0);
        for &thread in &holdings.threads {
            part.threads[thread] = whole.threads[thread];
            part.by_thread[thread].clone_from(&whole.by_thread[thread]);
            add(&mut part.totals, &whole.by_thread[thread]);
        }
        part.holdings = Some(Arc::new(holdings));
        let is_only_one = part.totals == whole.totals;
        part.trees = if is_only_one { Arc::clone(&whole.trees) } else { Arc::default() };
        Some((process, part))
    }
}

impl<'a> Selection<'a> {
    /// A selection for each process that has anything in this one, in the order in which they started.
    pub fn by_process(&self) -> ByProcess<'_, 'a> {
        let mut waiting = Vec::from_iter(self.profile.processes.iter().zip(holdings(self.profile)));
        let recorded = self.recorded_processes();
        waiting.retain(|(process, _)| recorded[process.id as usize]);
        let part = self.part(&vec![false; recorded.len()], self.filter.just_my_code);
        ByProcess { whole: self, waiting: waiting.into_iter(), latest: None, part }
    }

    /// The rows of the slices that `is_wanted` picks. Those of other processes may be among them, here and below.
    pub(crate) fn rows_in(
        &self,
        is_wanted: impl Fn(&Slice) -> bool + Copy,
    ) -> impl Iterator<Item = (&'a Slice, usize)> {
        let slices = if self.holdings.is_some() { &[] } else { &self.profile.slices[..] };
        let slices = slices.iter().filter(move |slice| is_wanted(slice));
        let held = self.holdings.iter().flat_map(|held| &held.rows).copied();
        let all = slices.flat_map(|slice| (0..slice.threads.len()).map(move |row| (slice, row)));
        all.chain(held.filter(move |(slice, _)| is_wanted(slice)))
    }

    pub(crate) fn extremes(&self) -> impl Iterator<Item = &'a Extremes> {
        held_or_all(self.holdings.as_ref().map(|held| &held.extremes[..]), &self.profile.extremes)
    }

    pub(crate) fn call_lengths(&self) -> impl Iterator<Item = &'a CallLengths> {
        held_or_all(self.holdings.as_ref().map(|held| &held.lengths[..]), &self.profile.single_calls.lengths)
    }

    pub(crate) fn deaths(&self) -> impl Iterator<Item = &'a Deaths> {
        held_or_all(self.holdings.as_ref().map(|held| &held.deaths[..]), &self.profile.heap.deaths)
    }
}

fn held_or_all<'a, T>(held: Option<&[&'a T]>, all: &'a [T]) -> impl Iterator<Item = &'a T> {
    let all = if held.is_some() { &[] } else { all };
    all.iter().chain(held.into_iter().flatten().copied())
}

fn holdings(profile: &Profile) -> Vec<Holdings<'_>> {
    let mut all = Vec::from_iter(profile.processes.iter().map(|_| Holdings::default()));
    let owner = |thread: u32| profile.threads[thread as usize].process as usize;
    profile.threads.iter().for_each(|thread| all[thread.process as usize].threads.push(thread.id as usize));
    for slice in &profile.slices {
        slice
            .threads
            .iter()
            .enumerate()
            .for_each(|(row, &thread)| all[owner(thread)].rows.push((slice, row)));
    }
    profile.extremes.iter().for_each(|of| all[owner(of.thread)].extremes.push(of));
    profile.single_calls.lengths.iter().for_each(|of| all[owner(of.thread)].lengths.push(of));
    profile.heap.deaths.iter().for_each(|of| all[of.process as usize].deaths.push(of));
    all
}
