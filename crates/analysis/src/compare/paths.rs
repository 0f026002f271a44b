//! The call trees of all runs as one, and the path on which a change arose.

use super::measure::Measure;
use super::noise::Change;
use super::{Changed, Comparison};
use crate::tree::{Step, Tree};
use crate::{Extent, Function};

pub(super) struct Paths {
    /// Its functions are common ids, and it has no values.
    pub tree: Tree,
    /// For each run, what the nodes of its own tree have become.
    of_runs: Vec<Vec<u32>>,
}

/// A call path, from its program down.
#[derive(Clone, Debug)]
pub struct GrownPath<'a> {
    pub functions: Vec<Function<'a>>,
    pub change: Change,
}

impl<'a> Comparison<'a> {
    pub(super) fn paths(&self) -> &Paths {
        self.paths.get_or_init(|| {
            let mut paths = Paths { tree: Tree::new(0), of_runs: Vec::new() };
            for (run, ids) in self.runs.iter().zip(&self.identities.of_runs) {
                let own = run.function_tree();
                let mut nodes: Vec<u32> = Vec::with_capacity(own.len());
                for node in own.nodes() {
                    let function = own.step(node).function;
                    let id = ids[function as usize];
                    // Another build may not have split the function, or may nest its nameless ones otherwise.
                    let is_part_of = |&parent: &u32| {
                        let caller = own.step(parent).function;
                        ids[caller as usize] == id
                            && (caller != function || self.identities.all[id as usize].is_lump)
                    };
                    nodes.push(match own.parent(node) {
                        Some(parent) if is_part_of(&parent) => nodes[parent as usize],
                        parent => paths.tree.child(parent.map(|parent| nodes[parent as usize]), Step::of(id)),
                    });
                }
                paths.of_runs.push(nodes);
            }
            paths
        })
    }

    /// One for each node, in the order of the nodes.
    pub(super) fn changes_by_path(&self, measures: &[Measure]) -> Vec<Changed<u32>> {
        let mut changes = self.changes(measures, |index, run| {
            let (tree, nodes) = (run.function_tree(), &self.paths().of_runs[index]);
            let roots = tree.nodes().filter(|&node| tree.parent(node).is_none());
            let roots = roots.map(|root| (nodes[root as usize], tree.figures(root)));
            let tallies = tree.tally(|node| Some(nodes[node as usize]));
            roots.chain(tallies.into_iter().map(|tally| (tally.key, tally.figures))).collect()
        });
        changes.sort_unstable_by_key(|changed| changed.key);
        changes
    }

    pub(super) fn path_to(&self, node: u32) -> Vec<&Function<'a>> {
        let tree = &self.paths().tree;
        let upward = std::iter::successors(Some(node), |&node| tree.parent(node));
        let mut path: Vec<_> =
            upward.map(|node| &self.identities.all[tree.step(node).function as usize].function).collect();
        path.reverse();
        path
    }

    /// The path to a `wanted` function that has the greatest `weight`; with none wanted, that of the whole run. An
    /// inclusive figure is followed on down for as long as one callee has most of it.
    pub(super) fn heaviest_path(
        &self,
        measure: &Measure,
        wanted: Option<&dyn Fn(u32) -> bool>,
        weight: impl Fn(&Change) -> f64,
    ) -> Option<GrownPath<'a>> {
        let measure = match wanted {
            Some(_) => measure.clone(),
            None => self.measure_of(measure.metric, Extent::Inclusive)?,
        };
        let (tree, changes) = (&self.paths().tree, self.changes_by_path(std::slice::from_ref(&measure)));
        let weight = |node: u32| weight(&changes[node as usize].changes[0]);
        let heavier = |a: &u32, b: &u32| weight(*a).total_cmp(&weight(*b)).then(b.cmp(a));
        let is_start =
            |&node: &u32| wanted.map_or(tree.parent(node).is_none(), |is| is(tree.step(node).function));
        let start = tree.nodes().filter(is_start).max_by(heavier).filter(|&node| weight(node) > 0.0)?;
        let children = tree.unsorted_children(|_| true);
        let next = |&node: &u32| {
            let child = children.of(Some(node)).iter().copied().max_by(heavier)?;
            let has_most = weight(child) >= weight(node) / 2.0 && weight(child) >= weight(start) / 4.0;
            (measure.is_inclusive() && has_most).then_some(child)
        };
        let end = std::iter::successors(Some(start), next).last()?;
        let functions = self.path_to(end).into_iter().cloned().collect();
        Some(GrownPath { functions, change: changes[end as usize].changes[0] })
    }
}
