use std::cmp::Reverse;
use std::iter::successors;

use vesper_spec::Spec;

use super::reshape::{Inversion, rerooted, survives_trimming};
use crate::figures::{add, share};
use crate::tree::Tree;
use crate::{Error, Function, FunctionKind, Heat, Row, Selection};

/// The most functions of a mutual recursion that folding looks for.
pub(super) const LONGEST_CYCLE: usize = 12;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TreeOptions {
    /// Start from these functions, and not from the programs.
    pub root: Option<Spec>,
    /// Put callers beneath their callees.
    pub invert: bool,
    /// Hide subtrees under this percentage of the whole tree.
    pub trim: Option<f64>,
    /// Join a node with its only visible child when they differ by under this percentage of the node.
    pub fold: Option<f64>,
    /// The metrics that trimming and folding go by, if not the leading one.
    pub trim_by: Option<usize>,
    pub fold_by: Option<usize>,
    /// Keep this many rows: the heaviest.
    pub limit: Option<usize>,
}

impl TreeOptions {
    pub const USUAL_TRIM: f64 = 2.0;
    pub const USUAL_FOLD: f64 = 1.0;
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallTree<'a> {
    /// Depth first, with the heaviest child first.
    pub rows: Vec<TreeRow<'a>>,
    pub options: TreeOptions,
    /// How many subtrees trimming hid.
    pub trimmed: usize,
    /// How many rows the limit left out.
    pub omitted: usize,
    /// An inverted tree was too large to finish, and shows only this many callers of each function.
    pub depth_limit: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TreeRow<'a> {
    pub depth: usize,
    /// Its exclusive values take in those of the folded functions, and its calls those of its own recursion.
    pub row: Row<'a>,
    /// The functions beneath it that were joined with it, in order. The children are the last one's.
    pub folded: Vec<&'a Function<'a>>,
    pub heat: Heat,
}

impl<'a> Selection<'a> {
    pub fn call_tree(&self, options: TreeOptions) -> Result<CallTree<'a>, Error> {
        let chosen = options.root.as_ref().map(|spec| self.matching(spec)).transpose()?;
        Ok(self.tree_from(chosen, options))
    }

    /// The same from the one function with this id, or else from the programs.
    pub fn call_tree_of(&self, root: Option<u32>, options: TreeOptions) -> CallTree<'a> {
        self.tree_from(root.map(|root| self.only(Some(root))), options)
    }

    fn tree_from(&self, chosen: Option<Vec<bool>>, options: TreeOptions) -> CallTree<'a> {
        let (whole, metrics) = (self.function_tree(), self.metrics());
        let inversion = match (chosen, options.invert) {
            (None, false) => return self.flatten(whole, options),
            (Some(chosen), false) => return self.flatten(&rerooted(whole, &chosen, metrics), options),
            (None, true) => Inversion::of_all_work(whole, metrics, self.probed),
            (Some(chosen), true) => Inversion::of_functions(whole, &chosen, metrics),
        };
        let (tree, depth_limit) = inversion.finish(options.trim_by.unwrap_or(self.lead.metric), options.trim);
        CallTree { depth_limit, ..self.flatten(&tree, options) }
    }

    pub(crate) fn node_row(&self, tree: &Tree, node: u32) -> Row<'a> {
        let step = tree.step(node);
        Row { function: self.function(step), inlined: step.inlined, figures: tree.figures(node) }
    }

    pub(super) fn flatten(&self, tree: &Tree, options: TreeOptions) -> CallTree<'a> {
        self.flatten_keeping(tree, options, &|_, _| false)
    }

    /// Trimming spares the nodes that `is_kept` picks.
    pub(super) fn flatten_keeping(
        &self,
        tree: &Tree,
        options: TreeOptions,
        is_kept: &dyn Fn(&Tree, u32) -> bool,
    ) -> CallTree<'a> {
        let weight = |node| tree.inclusive(node)[self.lead.metric];
        let function = |node| self.function(tree.step(node));
        let children = tree.children(self.lead.metric);
        let to_trim = |node| tree.inclusive(node)[options.trim_by.unwrap_or(self.lead.metric)];
        let to_fold = |node| tree.inclusive(node)[options.fold_by.unwrap_or(self.lead.metric)];
        let total = children.of(None).iter().map(|&root| to_trim(root)).sum();
        let mut trimmed = 0;
        let mut visible_children = |parent| {
            let all = children.of(parent);
            let is_large =
                |node| survives_trimming(to_trim(node), total, options.trim) || is_kept(tree, node);
            let visible: Vec<u32> = all
                .iter()
                .copied()
                .filter(|&node| is_large(node) || function(node).is_false_root())
                .collect();
            trimmed += all.len() - visible.len();
            visible
        };
        let joins = |head: u32, last: u32, child: u32| {
            let stands_alone =
                |node| function(node).kind == FunctionKind::Program || function(node).is_false_root();
            let is_close = |fold| 100.0 * share(to_fold(head) - to_fold(child), to_fold(head)) < fold;
            // An inverted tree's first function is the one that did the work, so it needs its own row.
            let heads_callers = options.invert && tree.exclusive(head)[self.lead.metric] > 0;
            let is_same = |a, b| tree.step(a).function == tree.step(b).function;
            // Probes see every level of a mutual recursion, and each may hold over 1% of its own.
            let cycle = if self.is_instrumented() { LONGEST_CYCLE } else { 1 };
            let mut joined =
                successors(Some(last), |&node| tree.parent(node).filter(|_| node != head)).take(cycle);
            let recurses = joined.any(|node| is_same(node, child));
            // A row shows one number of calls, so it cannot take in another function that has a different one.
            let hides_calls = self.is_instrumented()
                && !recurses
                && (tree.calls(child).count != tree.calls(last).count
                    || children.of(Some(child)).iter().any(|&below| is_same(child, below)));
            !stands_alone(head)
                && !hides_calls
                && !stands_alone(child)
                && !heads_callers
                && options.fold.is_some_and(|fold| is_close(fold) || recurses)
        };

        let mut rows = Vec::new();
        let roots = visible_children(None).into_iter().enumerate().rev();
        let mut pending: Vec<(u32, usize, Heat)> =
            roots.map(|(rank, root)| (root, 0, if rank == 0 { Heat::Hot } else { Heat::Cold })).collect();
        while let Some((head, depth, heat)) = pending.pop() {
            let mut row = TreeRow { depth, row: self.node_row(tree, head), folded: Vec::new(), heat };
            let mut last = head;
            let mut below = visible_children(Some(head));
            while let [only] = below[..]
                && joins(head, last, only)
            {
                row.folded.push(function(only));
                add(&mut row.row.figures.exclusive, tree.exclusive(only));
                if !options.invert && tree.step(only).function == tree.step(head).function {
                    row.row.figures.calls.add(&tree.calls(only).nested());
                }
                last = only;
                below = visible_children(Some(only));
            }
            rows.push(row);
            // In an inverted tree a function's own work is what its callers divide.
            let own = if options.invert { 0 } else { tree.exclusive(last)[self.lead.metric] };
            let below = below.into_iter().enumerate().rev();
            pending.extend(
                below.map(|(rank, child)| {
                    (child, depth + 1, Heat::of(rank, weight(child), weight(last), own))
                }),
            );
        }
        let before = rows.len();
        if let Some(limit) = options.limit {
            keep_heaviest(&mut rows, limit, self.lead.metric);
        }
        CallTree { omitted: before - rows.len(), rows, options, trimmed, depth_limit: None }
    }
}

/// What is left is still a tree, since a parent is never lighter than its child and comes before it.
fn keep_heaviest(rows: &mut Vec<TreeRow>, limit: usize, metric: usize) {
    if rows.len() <= limit {
        return;
    }
    let mut ranked: Vec<usize> = (0..rows.len()).collect();
    let mut weights = Vec::with_capacity(rows.len());
    let mut root_weight = 0;
    for TreeRow { depth, row, .. } in rows.iter() {
        let weight = row.figures.inclusive[metric];
        root_weight = if *depth == 0 { weight } else { root_weight };
        // However light, a program's `[truncated]` stays as long as the program does.
        weights.push(if *depth == 1 && row.function.is_false_root() { root_weight } else { weight });
    }
    ranked.sort_by_key(|&index| Reverse(weights[index]));
    let mut kept = vec![false; rows.len()];
    ranked.into_iter().take(limit).for_each(|index| kept[index] = true);
    let mut kept = kept.into_iter();
    rows.retain(|_| kept.next().unwrap_or(false));
}
