//! The waits in a profile of wall time: what they were for, and which of them are only idleness.

mod abandoned;
mod idle;
pub(crate) mod names;

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use vesper_profile::Wait;

pub(crate) use idle::SetAside;

use crate::Selection;

/// All the waiting for one kind of thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaitShare {
    pub wait: Wait,
    /// Of the leading metric or, in a profile of contention, of the blocked time.
    pub weight: u64,
}

impl WaitShare {
    /// Heaviest first.
    fn summed(weights: impl Iterator<Item = (Wait, u64)>) -> Vec<WaitShare> {
        let mut sums: FxHashMap<Wait, u64> = FxHashMap::default();
        weights.for_each(|(wait, weight)| *sums.entry(wait).or_default() += weight);
        let present =
            Wait::ALL.into_iter().filter_map(|wait| Some(WaitShare { wait, weight: *sums.get(&wait)? }));
        let mut shares: Vec<WaitShare> = present.collect();
        shares.sort_by_key(|share| Reverse(share.weight));
        shares
    }
}

impl Selection<'_> {
    pub(crate) fn wait_shares(&self) -> Vec<WaitShare> {
        if !self.profile.run.counts_waiting() {
            return Vec::new();
        }
        WaitShare::summed(self.samples().filter_map(|(slice, row)| {
            Some((self.wait_of(slice.paths[row])?, slice.columns[self.lead.metric].values[row]))
        }))
    }

    pub(crate) fn wait_of(&self, path: u32) -> Option<Wait> {
        self.catalog.callers(self.profile, path).next()?.wait()
    }
}
