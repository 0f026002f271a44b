use vesper_spec::Spec;

use super::reshape;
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
        let whole = self.function_tree();
        Ok(match root {
            None => self.follow(whole, 0),
            Some(spec) => self.follow(&reshape::rerooted(whole, &self.matching(spec)?, self.metrics()), 0),
        })
    }

    /// It also stops before a child that is lighter than `floor`.
    pub(crate) fn follow(&self, tree: &Tree, floor: u64) -> HotPath<'a> {
        let weight = |node| tree.inclusive(node)[self.lead.metric];
        let children = tree.children(self.lead.metric);
        let Some(&root) = children.of(None).first() else { return HotPath::default() };
        let mut node = root;
        let mut path = vec![self.node_row(tree, node)];
        while let Some(&child) = children.of(Some(node)).first()
            && (weight(child) >= floor || node == root)
            && weight(child) >= tree.exclusive(node)[self.lead.metric]
            && weight(child) >= weight(node) - weight(child)
        {
            path.push(self.node_row(tree, child));
            node = child;
        }
        let leading = children.of(Some(node)).iter().take(LEADING_CHILDREN).enumerate();
        let leading =
            leading.filter(|&(rank, &child)| rank == 0 || share(weight(child), weight(node)) >= LEAST_SHARE);
        HotPath { path, branches: leading.map(|(_, &child)| self.node_row(tree, child)).collect() }
    }
}
