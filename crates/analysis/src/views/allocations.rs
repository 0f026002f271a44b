use vesper_profile::Class;

use super::summary::Idle;
use crate::tree::{Grain, Tree};
use crate::{CallTree, Error, Heat, HotPath, Selection, TreeOptions};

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
        let whole = Tree::grow(self, Grain::Classes);
        let mut tree = self.flatten(&whole, TreeOptions { root: None, invert: false, ..options });
        let hot_path = self.follow(&whole, &Idle::default(), 0);
        let (mut classes, mut class) = (Vec::new(), None);
        for node in &mut tree.rows {
            if node.depth == 0 {
                let root = node.row.function;
                node.row.figures.exclusive.clone_from(&node.row.figures.inclusive);
                class = self
                    .catalog
                    .classes
                    .binary_search(&root.id)
                    .ok()
                    .map(|id| (&*root.name, &self.profile.heap.classes[id]));
            }
            classes.push(class);
        }
        let hot_rows = tree
            .rows
            .iter()
            .enumerate()
            .take_while(|(index, node)| node.depth == *index && node.heat == Heat::Hot);
        Ok(Allocations { hot_rows: hot_rows.count(), tree, classes, hot_path })
    }

    pub(crate) fn require_memory(&self, view: &'static str) -> Result<(), Error> {
        let run = &self.profile.run;
        if run.is_memory() { Ok(()) } else { Err(Error::NotMemory { view, method: run.method().name() }) }
    }
}
