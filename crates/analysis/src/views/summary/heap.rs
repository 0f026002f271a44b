//! The summary of a memory profile: who allocates, what stays alive, and what made the peak.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use vesper_profile::{ClassKind, HeapMetric};

use super::lists::{heaviest_by_owner, is_named_own};
use crate::figures::{add, share};
use crate::{ClassRow, Figures, Function, HeapPoint, Row, Selection, WorkRow};

const USUAL_ROWS: usize = 3;
/// Of a list's total. A function with less is not worth a line.
const LEAST_SHARE: f64 = 0.01;

#[derive(Clone, Debug, PartialEq)]
pub struct HeapSummary<'a> {
    pub lists: Vec<HeapList<'a>>,
    /// Empty for native code.
    pub types_by_bytes: Vec<ClassRow<'a>>,
    pub types_by_instances: Vec<ClassRow<'a>>,
    pub sizes: Vec<HeapPoint>,
}

/// Functions by one metric. A row's exclusive values take in what libraries allocated for it.
#[derive(Clone, Debug, PartialEq)]
pub struct HeapList<'a> {
    pub metric: HeapMetric,
    pub rows: Vec<WorkRow<'a>>,
}

impl<'a> Selection<'a> {
    /// `functions` are this selection's.
    pub(super) fn heap_summary(
        &self,
        functions: &[Row<'a>],
        limit: Option<usize>,
    ) -> Option<HeapSummary<'a>> {
        let mut types = self.lifetimes().ok()?;
        types.retain(|row| row.class.kind() == ClassKind::Type);
        let limit = limit.unwrap_or(USUAL_ROWS);
        let mut top_types = |metric| {
            types.sort_by_key(|row| Reverse(row.get(metric)));
            types.iter().take(limit).cloned().collect()
        };
        let stays = if self.ends_at_mark() { HeapMetric::HeldBytes } else { HeapMetric::LiveBytes };
        let mut metrics = vec![HeapMetric::Bytes, HeapMetric::Allocations, HeapMetric::PeakBytes, stays];
        metrics.extend(Some(HeapMetric::ALL[self.lead.metric]).filter(|lead| !metrics.contains(lead)));
        let owners = self.owners();
        Some(HeapSummary {
            lists: metrics
                .into_iter()
                .map(|metric| HeapList {
                    metric,
                    rows: self.owned_rows(functions, &owners, metric as usize, limit),
                })
                .collect(),
            types_by_bytes: top_types(HeapMetric::Bytes),
            types_by_instances: top_types(HeapMetric::Allocations),
            sizes: self.heap_sizes(),
        })
    }

    /// For each node, the function that answers for it and that one's caller: the nearest that is the user's, or
    /// else the nearest with a telling name.
    pub(super) fn owners(&self) -> Vec<(u32, Option<u32>)> {
        let tree = self.function_tree();
        let ranks: Vec<u8> = self.catalog.functions.iter().map(rank).collect();
        let mut owners: Vec<(u32, Option<u32>)> = Vec::with_capacity(tree.len());
        for node in tree.nodes() {
            let function = self.function(tree.step(node));
            owners.push(match tree.parent(node).map(|parent| owners[parent as usize]) {
                Some(same @ (above, _))
                    if ranks[above as usize] > ranks[function.id as usize]
                        || above == function.id
                        || self.is_closure_of(Some(above), function) =>
                {
                    same
                }
                Some((above, _)) => {
                    (function.id, (ranks[above as usize] == ranks[function.id as usize]).then_some(above))
                }
                None => (function.id, None),
            });
        }
        owners
    }

    /// The functions that answer for most of a metric.
    pub(super) fn owned_rows(
        &self,
        functions: &[Row<'a>],
        owners: &[(u32, Option<u32>)],
        column: usize,
        limit: usize,
    ) -> Vec<WorkRow<'a>> {
        let tree = self.function_tree();
        let (mut owned, mut callers) = (FxHashMap::<u32, Vec<u64>>::default(), FxHashMap::default());
        for node in tree.nodes().filter(|&node| tree.exclusive(node).iter().any(|&value| value > 0)) {
            let ((owner, caller), values) = (owners[node as usize], tree.exclusive(node));
            add(owned.entry(owner).or_insert_with(|| vec![0; values.len()]), values);
            caller
                .into_iter()
                .for_each(|caller| *callers.entry((owner, caller)).or_default() += values[column]);
        }
        let callers = heaviest_by_owner(callers);
        let listed = |row: &Row<'a>| {
            let exclusive = owned.remove(&row.function.id)?;
            let caller = callers.get(&row.function.id).filter(|(_, weight)| *weight > exclusive[column] / 2);
            (share(exclusive[column], self.totals[column]) >= LEAST_SHARE).then(|| WorkRow {
                row: Row { figures: Figures { exclusive, ..row.figures.clone() }, ..*row },
                caller: caller.map(|&(id, _)| &self.catalog.functions[id as usize]),
            })
        };
        let mut rows: Vec<WorkRow> = functions.iter().filter_map(listed).collect();
        rows.sort_by_key(|work| Reverse(work.row.figures.exclusive[column]));
        rows.truncate(limit);
        rows
    }
}

/// How much it tells to be told that this function allocated.
fn rank(function: &Function) -> u8 {
    let name = function.name.to_ascii_lowercase();
    let is_passer = ["alloc", "strdup", "strndup"].iter().any(|part| name.contains(part));
    let starts = ["_start", "__libc_start", "_dl_init", "call_init", "start_thread", "clone", "__clone"];
    match function.module {
        None => 0,
        Some(_) if is_named_own(function) && name != "_start" => 4,
        Some(_) if starts.iter().any(|start| name.starts_with(start)) => 1,
        Some(_) if function.is_nameless() || is_passer => 2,
        Some(_) => 3,
    }
}
