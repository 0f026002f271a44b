//! Time in calls that were not counted, because they began before the fork or before the recording.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Tree;
use crate::Selection;

impl Tree {
    /// For each node, the time of the threads that never entered it while they were recorded. It is no part
    /// of the duration of a counted call. Empty if every thread was recorded from its start.
    pub(super) fn inherited_ns(
        &self,
        selection: &Selection,
        node_of: impl Fn(u32, u32) -> Option<u32>,
    ) -> Vec<u64> {
        let Selection { profile, catalog, probed, .. } = selection;
        let began_late = |thread: u32| {
            selection.may_begin_in_calls() || catalog.forks[profile.threads[thread as usize].process as usize]
        };
        let rows = || selection.samples().filter(|(slice, row)| began_late(slice.threads[*row]));
        let (Some(calls), Some(elapsed), Some(_)) = (probed.calls, probed.elapsed, rows().next()) else {
            return Vec::new();
        };
        let counted: FxHashSet<(u32, u32)> = (rows()
            .filter(|(slice, row)| slice.columns[calls].values[*row] > 0))
        .map(|(slice, row)| (slice.threads[row], slice.paths[row]))
        .collect();

        let mut inherited = vec![0; self.len()];
        let mut uncounted_above: FxHashMap<(u32, u32), Option<u32>> = FxHashMap::default();
        let mut climbed = Vec::new();
        for (slice, row) in rows() {
            let (thread, mut path) = (slice.threads[row], Some(slice.paths[row]));
            while let Some(id) = path.filter(|&id| counted.contains(&(thread, id))) {
                climbed.push(id);
                let known = uncounted_above.get(&(thread, id)).copied();
                path = known.unwrap_or(profile.paths[id as usize].parent);
            }
            uncounted_above.extend(climbed.drain(..).map(|id| ((thread, id), path)));
            if let Some(node) = path.and_then(|path| node_of(thread, path)) {
                inherited[node as usize] += slice.columns[elapsed].values[row];
            }
        }
        for (node, parent) in self.nodes().rev().filter_map(|node| Some((node, self.parent(node)?))) {
            inherited[parent as usize] += inherited[node as usize];
        }
        inherited
    }
}
