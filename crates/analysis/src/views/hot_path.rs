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
}

impl<'a> Selection<'a> {
    /// From the heaviest program, or from the heaviest function that matches.
    pub fn hot_path(&self, root: Option<&Spec>) -> Result<HotPath<'a>, Error> {
        let (whole, none) = (self.function_tree(), Idle::default());
        Ok(match root {
            None => self.follow(whole, &none, 0),
            Some(spec) => {
                self.follow(&reshape::rerooted(whole, &self.matching(spec)?, self.metrics()), &none, 0)
            }
        })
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
            && weight(child) >= tree.exclusive(node)[self.lead.metric]
            && weight(child) >= weight(node) - weight(child)
        {
            path.push(self.node_row(tree, child));
            node = child;
        }
        let below = heaviest_first(Some(node));
        let leading = below.iter().take(LEADING_CHILDREN).enumerate();
        let leading =
            leading.filter(|&(rank, &child)| rank == 0 || share(weight(child), weight(node)) >= LEAST_SHARE);
        HotPath { path, branches: leading.map(|(_, &child)| self.node_row(tree, child)).collect() }
    }
}
