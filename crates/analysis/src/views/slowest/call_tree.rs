//! The tree of one kept call.

use rustc_hash::FxHashMap;
use vesper_profile::{KeptCall, KeptRow};

use crate::tree::{Step, Tree};
use crate::{Calls, Figures, Probed, Selection};

pub struct OneCall<'a> {
    pub kept: &'a KeptCall,
    /// Node 0 is the call. After the run's metrics it has one more, for time off the core.
    pub tree: Tree,
    pub elapsed: usize,
}

impl Selection<'_> {
    /// By path, the own work of one call in the whole run, with its probes. Empty unless some calls may be untimed.
    pub(super) fn usual_own_ns(&self) -> Vec<f64> {
        let Probed {
            calls: Some(calls), application: Some(work), probe: Some(probe), untimed: Some(_), ..
        } = self.probed
        else {
            return Vec::new();
        };
        let mut sums = vec![(0, 0); self.profile.paths.len()];
        for slice in &self.profile.slices {
            for (row, &path) in slice.paths.iter().enumerate() {
                let (sum, value) =
                    (&mut sums[path as usize], |metric: usize| slice.columns[metric].values[row]);
                *sum = (sum.0 + value(work) + value(probe), sum.1 + value(calls));
            }
        }
        sums.into_iter().map(|(ns, calls)| ns as f64 / calls.max(1) as f64).collect()
    }
}

impl<'a> OneCall<'a> {
    pub fn grow(selection: &Selection, kept: &'a KeptCall, elapsed: usize, usual_ns: &[f64]) -> OneCall<'a> {
        let (probed, metrics) = (selection.probed, selection.metrics());
        let parents = parent_rows(selection, &kept.rows);
        let mut tree = Tree::new(metrics + 1);
        let mut nodes: Vec<u32> = Vec::new();
        for ((row, is_shared), parent) in shared_out(&kept.rows, &parents, usual_ns).into_iter().zip(parents)
        {
            let function = selection.function_of_path(row.path);
            let above = parent.map(|parent| nodes[parent]);
            let hidden_in = above.filter(|_| selection.hides(function));
            let node = hidden_in.unwrap_or_else(|| tree.child(above, Step::of(function.id)));
            nodes.push(node);
            let untimed = if row.is_untimed { row.calls } else { 0 };
            let values = [
                (Some(elapsed), row.elapsed_ns),
                (probed.application, row.application_ns),
                (probed.calls, row.calls),
                (probed.estimated, if is_shared { row.elapsed_ns } else { 0 }),
                (probed.untimed, untimed),
                (Some(metrics), row.off_core_ns),
            ];
            for (metric, value) in values {
                metric.into_iter().for_each(|metric| tree.exclusive_mut(node)[metric] += value);
            }
            if hidden_in.is_none() {
                let calls = Calls {
                    count: row.calls,
                    untimed,
                    is_total_estimated: row.is_untimed,
                    ..Calls::default()
                };
                tree.add_calls(node, calls);
            }
        }
        tree.add_up();
        OneCall { kept, tree, elapsed }
    }

    pub fn total_ns(&self, node: u32) -> u64 {
        self.tree.inclusive(node)[self.elapsed]
    }

    /// Of a node's inclusive or exclusive values.
    pub fn off_core(&self, values: &[u64]) -> u64 {
        values[values.len() - 1]
    }

    pub fn figures(&self, node: u32) -> Figures {
        let (mut figures, total_ns) = (self.tree.figures(node), self.total_ns(node));
        figures.inclusive.pop();
        figures.exclusive.pop();
        let calls = &mut figures.calls;
        (calls.placed, calls.duration_ns) = (true, Some(total_ns.into()));
        calls.extremes_ns = (calls.count == 1 && calls.untimed == 0).then_some((total_ns, total_ns));
        figures
    }

    /// For each node, the one with the same functions above it in the other call.
    pub fn twins_in(&self, other: &OneCall) -> Vec<Option<u32>> {
        let key = |node| ((other.tree.parent(node), other.tree.step(node).function), node);
        let theirs: FxHashMap<(Option<u32>, u32), u32> = other.tree.nodes().map(key).collect();
        let mut twins: Vec<Option<u32>> = vec![Some(0)];
        for node in self.tree.nodes().skip(1) {
            let parent = self.tree.parent(node).and_then(|parent| twins[parent as usize]);
            twins.push(parent.and_then(|_| theirs.get(&(parent, self.tree.step(node).function)).copied()));
        }
        twins
    }
}

/// `None` for the first. Two rows have one path where a function was reached under two keys.
fn parent_rows(selection: &Selection, rows: &[KeptRow]) -> Vec<Option<usize>> {
    let mut latest = FxHashMap::default();
    let parent = |(index, row): (usize, &KeptRow)| {
        let parent =
            selection.profile.paths[row.path as usize].parent.and_then(|path| latest.get(&path).copied());
        latest.insert(row.path, index);
        (index > 0).then(|| parent.unwrap_or(0))
    };
    rows.iter().enumerate().map(parent).collect()
}

/// Gives each untimed row what its calls usually take, out of its bearer's time on a core. If that is too little
/// for them and the bearer, all get less. Time off the core goes by the work.
/// Each row comes with whether its time is now an estimate.
fn shared_out(rows: &[KeptRow], parents: &[Option<usize>], usual_ns: &[f64]) -> Vec<(KeptRow, bool)> {
    let claim = |row: &KeptRow| row.calls as f64 * usual_ns.get(row.path as usize).copied().unwrap_or(0.0);
    let (mut bearers, mut claims) = (Vec::new(), vec![0.0; rows.len()]);
    for (index, (row, parent)) in rows.iter().zip(parents).enumerate() {
        let bearer = parent.filter(|_| row.is_untimed).map_or(index, |parent| bearers[parent]);
        bearers.push(bearer);
        claims[bearer] += claim(row);
    }
    let mut shared: Vec<(KeptRow, bool)> = rows.iter().map(|&row| (row, false)).collect();
    for (index, &bearer) in bearers.iter().enumerate().filter(|&(index, &bearer)| bearer != index) {
        let pool = &rows[bearer];
        let on_core = pool.elapsed_ns.saturating_sub(pool.off_core_ns) as f64;
        let part = claim(&rows[index]) / claims[bearer].max(on_core).max(1.0);
        let (left, is_shared) = &mut shared[bearer];
        let take = |whole: u64, left: &mut u64| {
            let taken = ((whole as f64 * part) as u64).min(*left);
            *left -= taken;
            taken
        };
        let row = KeptRow {
            elapsed_ns: take(pool.elapsed_ns, &mut left.elapsed_ns),
            application_ns: take(pool.application_ns, &mut left.application_ns),
            off_core_ns: take(pool.off_core_ns, &mut left.off_core_ns),
            ..rows[index]
        };
        *is_shared = true;
        shared[index] = (row, true);
    }
    shared
}
