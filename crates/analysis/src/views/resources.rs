use vesper_profile::LockMetric;

use super::reshape::survives_trimming;
use crate::tree::Tree;
use crate::{Allocations, Error, Selection, TreeOptions};

/// A call tree whose roots are locks, and whatever else was waited for. Beneath each are the paths that waited for
/// it, and those that let go of it meanwhile.
pub type Resources<'a> = Allocations<'a>;

impl<'a> Selection<'a> {
    /// Of the options, only those that trim, fold and limit apply.
    pub fn resources(&self, options: TreeOptions) -> Result<Resources<'a>, Error> {
        let run = &self.profile.run;
        if !run.is_contention() {
            return Err(Error::NotContention { method: run.method().name() });
        }
        // Holders and idle waits have no blocked time, so each time is trimmed by its own total.
        let trim = options.trim;
        let is_large = |tree: &Tree, node: u32, metric: LockMetric, whole: LockMetric| {
            let value = tree.inclusive(node)[metric as usize];
            value > 0 && survives_trimming(value, self.totals[whole as usize], trim)
        };
        Ok(self.class_tree(options, &|tree, node| {
            is_large(tree, node, LockMetric::Caused, LockMetric::Blocked)
                || is_large(tree, node, LockMetric::Idle, LockMetric::Idle)
        }))
    }
}
