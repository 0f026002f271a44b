use vesper_profile::Class;

use super::summary::Idle;
use crate::tree::{Grain, Tree};
use crate::{CallTree, Error, Function, Heat, HotPath, Selection, TreeOptions};

/// A call tree whose roots are types, or for native code sizes. A root's exclusive values are its inclusive ones.
#[derive(Clone, Debug, PartialEq)]
pub struct Allocations<'a> {
    pub tree: CallTree<'a>,
    /// For each row, that of its root.
    pub classes: Vec<Option<(&'a str, &'a Class)>>,
    pub hot_path: HotPath<'a>,
    /// The hot path takes this many of the first rows.
    pub hot_rows: usize,
}

impl<'a> Selection<'a> {
    /// Of the options, only those that trim, fold and limit apply.
    pub fn allocations(&self, options: TreeOptions) -> Result<Allocations<'a>, Error> {
        self.require_memory("allocations")?;
        Ok(self.class_tree(options, &|_, _| false))
    }

    pub(crate) fn class_of(&self, root: &Function) -> Option<&'a Class> {
        self.catalog.class_ids.get(&root.id).map(|&id| &self.profile.heap.classes[id])
    }

    /// Trimming spares the nodes that `is_kept` picks.
    pub(super) fn class_tree(
        &self,
        options: TreeOptions,
        is_kept: &dyn Fn(&Tree, u32) -> bool,
    ) -> Allocations<'a> {
        let whole = self.tree(Grain::Classes);
        let mut tree =
            self.flatten_keeping(whole, TreeOptions { root: None, invert: false, ..options }, is_kept);
        let hot_path = self.follow(whole, &Idle::default(), 0);
        let (mut classes, mut class) = (Vec::new(), None);
        for node in &mut tree.rows {
            if node.depth == 0 {
                let root = node.row.function;
                node.row.figures.exclusive.clone_from(&node.row.figures.inclusive);
                class = self.class_of(root).map(|class| (&*root.name, class));
            }
            classes.push(class);
        }
        let hot_rows = tree
            .rows
            .iter()
            .enumerate()
            .take_while(|(index, node)| node.depth == *index && node.heat == Heat::Hot);
        Allocations { hot_rows: hot_rows.count(), tree, classes, hot_path }
    }

    pub(crate) fn require_memory(&self, view: &'static str) -> Result<(), Error> {
        let run = &self.profile.run;
        if run.is_memory() { Ok(()) } else { Err(Error::NotMemory { view, method: run.method().name() }) }
    }
}
