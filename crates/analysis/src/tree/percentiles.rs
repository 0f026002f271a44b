//! The percentiles of each function, for the rows that hold all of its calls.

use rustc_hash::FxHashMap;
use vesper_profile::CallLengths;

use super::Tree;
use crate::calls::Percentiles;
use crate::{Calls, Selection};

/// With more than one call in this many unaccounted for, the rest say too little.
const LEAST_KNOWN: u64 = 10;

impl Tree {
    /// `all` has each node's count.
    pub(super) fn note_percentiles(&self, selection: &Selection, all: &mut [Calls]) {
        let Selection { catalog, .. } = selection;
        let mut functions: FxHashMap<u32, (u64, Vec<(u64, u64)>)> = FxHashMap::default();
        let is_chosen =
            |of: &&CallLengths| selection.range.is_none() && selection.threads[of.thread as usize];
        for of in selection.call_lengths().filter(is_chosen) {
            let Some(frame) = catalog.frames(of.location).last() else { continue };
            functions.entry(frame.function).or_default().1.extend(of.pairs());
        }
        for (step, calls) in self.steps().zip(&*all) {
            functions.entry(step.function).and_modify(|(count, _)| *count += calls.count);
        }
        let known: FxHashMap<u32, Percentiles> = (functions.into_iter())
            .filter_map(|(function, (count, lengths))| {
                Some((function, percentiles(function, count, lengths)?))
            })
            .collect();
        for (step, calls) in self.steps().zip(all).filter(|(_, calls)| calls.count > 0) {
            calls.percentiles = known.get(&step.function).copied();
        }
    }
}

/// By nearest rank, so each is the length of some call.
fn percentiles(function: u32, count: u64, mut lengths: Vec<(u64, u64)>) -> Option<Percentiles> {
    lengths.sort_unstable();
    let measured = lengths.iter().try_fold(0u64, |sum, it| sum.checked_add(it.1))?;
    (measured.abs_diff(count) <= count / LEAST_KNOWN).then_some(())?;
    let at = |percent: u128| {
        let mut rank = (u128::from(measured) * percent).div_ceil(100) as u64;
        if rank == measured {
            return Some(Percentiles::LONGEST);
        }
        let holds_rank = |&&(_, calls): &&(u64, u64)| {
            rank = rank.saturating_sub(calls);
            rank == 0
        };
        lengths.iter().find(holds_rank).map(|it| it.0).filter(|&ns| ns != CallLengths::TOO_LONG)
    };
    let longest_ns = lengths.last().map(|it| it.0).filter(|&ns| ns != CallLengths::TOO_LONG);
    Some(Percentiles {
        longest_ns,
        function,
        count,
        is_whole: measured == count,
        p50_ns: at(50)?,
        p99_ns: at(99)?,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

        #[test]
        fn they_are_those_of_the_sorted_calls(lengths in prop::collection::vec((0..50u64, 4..40u64), 25..40)) {
            let mut calls: Vec<u64> = lengths.iter().flat_map(|&(ns, count)| vec![ns; count as usize]).collect();
            calls.sort_unstable();
            let (count, at) = (calls.len() as u64, |percent: usize| calls[(calls.len() * percent).div_ceil(100) - 1]);
            let found = percentiles(0, count, lengths.clone()).unwrap();
            prop_assert_eq!((found.p50_ns, found.p99_ns, found.is_whole), (at(50), at(99), true));
            prop_assert!(!percentiles(0, count + 1, lengths.clone()).unwrap().is_whole);
            prop_assert!(percentiles(0, count * 2, lengths).is_none());
        }
    }
}
