use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::Selection;

/// All the processes, or all the threads, of one name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Share<'a> {
    pub name: &'a str,
    pub count: usize,
    /// Of the leading metric.
    pub weight: u64,
}

impl<'a> Selection<'a> {
    /// `chosen` and `weights` have an item for each process.
    pub(super) fn program_shares(&self, chosen: &[bool], weights: &[u64]) -> Vec<Share<'a>> {
        let processes = self.profile.processes.iter().filter(|process| chosen[process.id as usize]);
        by_name(processes.map(|process| (&*process.name, weights[process.id as usize])))
    }

    pub(super) fn thread_shares(&self) -> Vec<Share<'a>> {
        let threads = self.profile.threads.iter().zip(&self.by_thread);
        by_name(
            threads
                .map(|(thread, values)| (&*thread.name, values[self.lead.metric]))
                .filter(|&(_, weight)| weight > 0),
        )
    }
}

fn by_name<'a>(weights: impl Iterator<Item = (&'a str, u64)>) -> Vec<Share<'a>> {
    let mut shares: Vec<Share> = Vec::new();
    let mut positions = FxHashMap::default();
    for (name, weight) in weights {
        let position = *positions.entry(name).or_insert_with(|| {
            shares.push(Share { name, count: 0, weight: 0 });
            shares.len() - 1
        });
        shares[position].count += 1;
        shares[position].weight += weight;
    }
    shares.sort_by_key(|share| Reverse(share.weight));
    shares
}
