//! Which nodes have times that adaptive timing estimated.

use super::Tree;
use crate::{Calls, Selection};

impl Tree {
    /// `all` has each node's count and extremes. `entered` gives the node whose calls a thread's path has.
    pub(super) fn note_untimed(
        &self,
        selection: &Selection,
        all: &mut [Calls],
        entered: impl Fn(u32, u32) -> Option<usize>,
    ) {
        let Some(untimed) = selection.probed.untimed else { return };
        for (slice, row) in selection.samples() {
            if let Some(node) = entered(slice.threads[row], slice.paths[row]) {
                all[node].untimed += slice.columns[untimed].values[row];
            }
        }
        // A filter can part a path's time from its calls.
        let mut was_ever_untimed = vec![false; all.len()];
        let rows = selection.rows_in(|_| true).filter(|&(slice, row)| slice.columns[untimed].values[row] > 0);
        let nodes = rows.filter_map(|(slice, row)| entered(slice.threads[row], slice.paths[row]));
        nodes.for_each(|node| was_ever_untimed[node] = true);
        for (node, calls) in self.nodes().zip(all).filter(|&(node, _)| self.parent(node).is_some()) {
            let is_marker = selection.function(self.step(node)).module.is_none();
            let may_be_untimed = is_marker || (calls.count == 0 && was_ever_untimed[node as usize]);
            calls.is_total_estimated =
                calls.untimed > 0 || (may_be_untimed && selection.probed.has_estimates(self.inclusive(node)));
            calls.has_untimed_callees = self.inclusive(node)[untimed] > calls.untimed;
            calls.extremes_ns = calls.extremes_ns.filter(|_| calls.untimed == 0);
        }
    }
}
