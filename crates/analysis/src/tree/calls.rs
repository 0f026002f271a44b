//! How often each node of a tree was entered, and how long its calls took.

use super::Tree;
use crate::{Calls, Selection};

impl Tree {
    /// The inclusive values must be known. `node_of` gives what a thread's path has become.
    pub(super) fn count_calls(&mut self, selection: &Selection, node_of: impl Fn(u32, u32) -> Option<u32>) {
        let Selection { profile, catalog, probed, .. } = selection;
        let Some(metric) = probed.calls else { return };
        // A hidden frame's path leads to its caller's node, which it did not enter.
        let entered = |thread, path: u32| {
            let function = catalog.frames(profile.paths[path as usize].location).last()?.function;
            node_of(thread, path)
                .filter(|&node| self.step(node).function == function)
                .map(|node| node as usize)
        };
        let mut all = vec![Calls::default(); self.len()];
        for (slice, row) in selection.samples() {
            if let Some(node) = entered(slice.threads[row], slice.paths[row]) {
                all[node].count += slice.columns[metric].values[row];
            }
        }
        let is_chosen = |thread: u32| selection.range.is_none() && selection.threads[thread as usize];
        for of in selection.extremes().filter(|of| is_chosen(of.thread)) {
            // With no call ended, the thread made only the one that is the longest, unless that was cut short.
            let was_cut = profile.run.was_switched
                || profile.processes[profile.threads[of.thread as usize].process as usize].end_ns.is_none();
            let only = if was_cut { Calls::NO_MIN } else { of.max_ns };
            let Some(min) = of.min_ns.or((of.max_ns > 0).then_some(only)) else { continue };
            if let Some(node) = entered(of.thread, of.path) {
                let (least, most) = all[node].extremes_ns.unwrap_or((min, 0));
                all[node].extremes_ns =
                    Some((least.min(min), most.max(of.max_ns).max(of.min_ns.unwrap_or(0))));
            }
        }
        self.note_untimed(selection, &mut all, entered);
        self.note_percentiles(selection, &mut all);

        let is_overflow = |node| selection.function(self.step(node)).is_overflow();
        let has_overflow = self.nodes().any(is_overflow);
        let inherited = self.inherited_ns(selection, &node_of);
        let has_open_calls = profile.run.was_switched
            || (selection.may_begin_in_calls() && inherited.iter().any(|&ns| ns > 0));
        for (node, calls) in self.nodes().zip(&mut all) {
            let Some(parent) = self.parent(node).filter(|_| !is_overflow(node)) else { continue };
            calls.unplaced = has_overflow && is_overflow(parent);
            calls.placed = !calls.unplaced;
            calls.may_lack_callees = has_overflow;
            let was_cut = calls.extremes_ns.is_some_and(|(min, _)| min == Calls::NO_MIN);
            calls.is_rough = selection.range.is_some() || has_overflow || has_open_calls || was_cut;
            let timed = probed.elapsed.filter(|_| calls.count > 0 && calls.placed);
            let inherited_ns = inherited.get(node as usize).copied().unwrap_or(0);
            let duration_ns = timed.map(|elapsed| self.inclusive(node)[elapsed].saturating_sub(inherited_ns));
            // What no counted call can account for belongs to one that was open when the recording began.
            let longest = calls.extremes_ns.filter(|_| has_open_calls);
            let most_ns = longest.map_or(u64::MAX, |(_, max)| max.saturating_mul(calls.count));
            settle(calls, duration_ns.map(|ns| ns.min(most_ns)));
        }
        self.calls = all;
    }
}

/// Makes a node's duration and its extremes agree. Probe cost is taken out of the two separately, and a call
/// that never returned may be missing from the extremes.
fn settle(calls: &mut Calls, duration_ns: Option<u64>) {
    calls.duration_ns = duration_ns.map(u128::from);
    let (Some(duration), count) = (duration_ns, calls.count) else {
        calls.extremes_ns = None;
        return;
    };
    let mean = duration / count;
    match calls.extremes_ns {
        Some((Calls::NO_MIN, max)) => calls.extremes_ns = Some((Calls::NO_MIN, max.max(mean))),
        // The duration is too short by a call that was cut, or by what callees spent under `[more call paths]`.
        // A minimum that holds the probes of untimed callees proves no such thing.
        Some((min, max)) if calls.is_rough && !calls.has_untimed_callees && mean < min => {
            calls.duration_ns = Some(u128::from(min) * u128::from(count));
            calls.extremes_ns = Some((min, max));
        }
        _ if count == 1 && !calls.is_rough => calls.extremes_ns = Some((mean, mean)),
        extremes => calls.extremes_ns = extremes.map(|(min, max)| (min.min(mean), max.max(mean))),
    }
}
