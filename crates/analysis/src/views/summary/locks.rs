//! The summary of a profile of contention: which locks, who waited, and who held them.

use std::cmp::Reverse;

use vesper_profile::{Class, LockMetric};

use crate::tree::Grain;
use crate::{Row, Selection, WaitRow, WorkRow};

const USUAL_ROWS: usize = 4;
/// A shorter wait that is open at the end was only caught in passing.
const STUCK_NS: u64 = 100_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct LockSummary<'a> {
    /// How many resources had contention, and those that had most.
    pub contended: usize,
    pub locks: Vec<(Row<'a>, &'a Class)>,
    /// A row's exclusive values take in the libraries that it called.
    pub waiters: Vec<WorkRow<'a>>,
    pub holders: Vec<WorkRow<'a>>,
    /// Long waits for a lock that never ended, the longest first.
    pub stuck: Vec<WaitRow<'a>>,
}

impl<'a> Selection<'a> {
    /// `functions` are this selection's.
    pub(super) fn lock_summary(
        &self,
        functions: &[Row<'a>],
        limit: Option<usize>,
    ) -> Option<LockSummary<'a>> {
        self.profile.run.is_contention().then_some(())?;
        let (limit, tree, owners) = (limit.unwrap_or(USUAL_ROWS), self.tree(Grain::Classes), self.owners());
        let by_count = self.lead.metric == LockMetric::Contentions as usize;
        let metric = if by_count { LockMetric::Contentions } else { LockMetric::Blocked } as usize;
        let roots = tree.children(metric);
        let contended = roots.of(None).iter().filter(|&&root| tree.inclusive(root)[metric] > 0);
        let lock = |&root: &u32| {
            let mut row = self.node_row(tree, root);
            row.figures.exclusive.clone_from(&row.figures.inclusive);
            Some((row.clone(), self.class_of(row.function)?))
        };
        let open = self.lock_waits().filter(|wait| wait.is_open && wait.length_ns() >= STUCK_NS);
        let mut stuck: Vec<WaitRow> =
            open.map(|wait| self.wait_row(wait)).filter(|row| row.is_lock).collect();
        stuck.sort_by_key(|row| Reverse(row.wait.length_ns()));
        Some(LockSummary {
            contended: contended.clone().count(),
            locks: contended.filter_map(lock).take(limit).collect(),
            waiters: self.owned_rows(functions, &owners, metric, limit),
            holders: self.owned_rows(functions, &owners, LockMetric::Caused as usize, limit),
            stuck,
        })
    }
}
