use std::cmp::Reverse;

use vesper_spec::Spec;

use super::reshape;
use super::summary::Idle;
use crate::figures::share;
use crate::tree::Tree;
use crate::{Error, Row, Selection};

const LEADING_CHILDREN: usize = 5;

/// Of the path's last function. A lighter child does not lead.
const LEAST_SHARE: f64 = 0.05;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HotPath<'a> {
    /// From the root down: each is the heaviest child of the one before.
    pub path: Vec<Row<'a>>,
    /// The leading children of the last one, among which its time divides.
    pub branches: Vec<Row<'a>>,
    /// Its figures leave out idle threads' waits.
    pub(crate) hides_idle: bool,
}

/// What a node is to a hot path that has reached its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heat {
    Cold,
    /// One of the children to list, if the path ends at the parent.
    Leading,
    /// The path's next step.
    Hot,
}

impl Heat {
    /// `rank` is the node's place among its siblings, heaviest first. `own` is the parent's own work.
    pub(super) fn of(rank: usize, weight: u64, parent: u64, own: u64) -> Heat {
        match rank {
            0 if carries_on(weight, parent, own) => Heat::Hot,
            _ if leads(rank, weight, parent) => Heat::Leading,
            _ => Heat::Cold,
        }
    }
}

fn carries_on(heaviest: u64, parent: u64, own: u64) -> bool {
    heaviest >= own && heaviest >= parent.saturating_sub(heaviest)
}

fn leads(rank: usize, child: u64, parent: u64) -> bool {
    rank == 0 || (rank < LEADING_CHILDREN && share(child, parent) >= LEAST_SHARE)
}

impl<'a> Selection<'a> {
    /// From the heaviest program, or from the heaviest function that matches.
    pub fn hot_path(&self, root: Option<&Spec>) -> Result<HotPath<'a>, Error> {
        let none = Idle::default();
        let Some(spec) = root else {
            let active = self.without_idle();
            let hot = active.follow(active.function_tree(), &none, 0);
            return Ok(HotPath { hides_idle: active.set_aside.is_some(), ..hot });
        };
        let tree = reshape::rerooted(self.function_tree(), &self.matching(spec)?, self.metrics());
        Ok(self.follow(&tree, &none, 0))
    }

    /// It gives no weight to `idle` time, and also stops before a child that is lighter than `floor`.
    pub(crate) fn follow(&self, tree: &Tree, idle: &Idle, floor: u64) -> HotPath<'a> {
        let weight = |node| tree.inclusive(node)[self.lead.metric] - idle.inclusive(node);
        let children = tree.children(self.lead.metric);
        let heaviest_first = |parent| {
            let mut nodes = children.of(parent).to_vec();
            nodes.sort_by_key(|&node| Reverse(weight(node)));
            nodes
        };
        let Some(&root) = heaviest_first(None).first() else { return HotPath::default() };
        let mut node = root;
        let mut path = vec![self.node_row(tree, node)];
        while let Some(&child) = heaviest_first(Some(node)).first()
            && (weight(child) >= floor || node == root)
            && carries_on(weight(child), weight(node), tree.exclusive(node)[self.lead.metric])
        {
            path.push(self.node_row(tree, child));
            node = child;
        }
        let below = heaviest_first(Some(node));
        let leading =
            below.iter().enumerate().filter(|&(rank, &child)| leads(rank, weight(child), weight(node)));
        let branches = leading.map(|(_, &child)| self.node_row(tree, child)).collect();
        HotPath { path, branches, hides_idle: false }
    }
}
