//! Where a slow call spent the time that a typical one did not.

use std::cmp::Reverse;
use std::iter::successors;

use rustc_hash::FxHashMap;

use super::call_tree::OneCall;
use crate::{Function, Selection};

const MOST_DIFFERENCES: usize = 3;
/// Each has at least this part of the extra time.
const LEAST_PART: u64 = 10;

/// Of one function's own time, on all its paths.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference<'a> {
    pub function: &'a Function<'a>,
    /// The functions between the call and the path that gained most, outermost first.
    pub via: Vec<&'a Function<'a>>,
    pub extra_ns: u64,
    /// The part of that for which the thread was waiting, or had lost its core.
    pub off_core_ns: u64,
    pub calls: u64,
    pub typical_calls: u64,
    pub is_estimate: bool,
}

#[derive(Clone, Copy, Default)]
struct Own {
    ns: u64,
    off_core_ns: u64,
    calls: u64,
    is_estimate: bool,
}

impl<'a> Selection<'a> {
    pub(super) fn differences(&self, call: &OneCall, typical: &OneCall) -> Vec<Difference<'a>> {
        let (usual, twins) = (self.own_by_function(typical), call.twins_in(typical));
        let least_ns = call.kept.elapsed_ns.saturating_sub(typical.kept.elapsed_ns) / LEAST_PART;
        let difference = |(function, own): (u32, Own)| {
            let usual = usual.get(&function).copied().unwrap_or_default();
            let extra_ns = own.ns.checked_sub(usual.ns).filter(|&ns| ns >= least_ns && least_ns > 0)?;
            let own_ns = |call: &OneCall, node| call.tree.exclusive(node)[call.elapsed];
            let gain = |&node: &u32| {
                own_ns(call, node).saturating_sub(twins[node as usize].map_or(0, |it| own_ns(typical, it)))
            };
            let node = call
                .tree
                .nodes()
                .filter(|&node| call.tree.step(node).function == function)
                .max_by_key(gain)?;
            let above = successors(call.tree.parent(node), |&node| call.tree.parent(node))
                .take_while(|&node| node != 0);
            let mut via: Vec<&Function> = above.map(|node| self.function(call.tree.step(node))).collect();
            via.reverse();
            Some(Difference {
                function: self.function(call.tree.step(node)),
                via,
                extra_ns,
                off_core_ns: own.off_core_ns.saturating_sub(usual.off_core_ns).min(extra_ns),
                calls: own.calls,
                typical_calls: usual.calls,
                is_estimate: own.is_estimate || usual.is_estimate,
            })
        };
        let mut all: Vec<Difference> =
            self.own_by_function(call).into_iter().filter_map(difference).collect();
        all.sort_by_key(|it| (Reverse(it.extra_ns), it.function.id));
        all.truncate(MOST_DIFFERENCES);
        all
    }

    fn own_by_function(&self, call: &OneCall) -> FxHashMap<u32, Own> {
        let mut sums: FxHashMap<u32, Own> = FxHashMap::default();
        for node in call.tree.nodes() {
            let (sum, values) =
                (sums.entry(call.tree.step(node).function).or_default(), call.tree.exclusive(node));
            sum.ns += values[call.elapsed];
            sum.off_core_ns += call.off_core(values);
            sum.calls += call.tree.calls(node).count;
            sum.is_estimate |= self.probed.has_estimates(values);
        }
        sums
    }
}
