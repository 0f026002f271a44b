//! Every stack of a selection, by thread and time, for other tools' formats.

use vesper_profile::{Slice, Thread};

use crate::tree::{Grain, Place, Tree};
use crate::{Figures, Function, Selection};

/// A tree with a root for each program. Nodes are numbered so that a parent comes before its children.
pub struct Stacks<'a> {
    pub frames: Vec<StackFrame<'a>>,
    /// In order of time.
    pub charges: Vec<Charge<'a>>,
    tree: Tree,
}

#[derive(Clone, Copy)]
pub struct StackFrame<'a> {
    pub parent: Option<u32>,
    pub function: &'a Function<'a>,
    pub inlined: bool,
    /// The line that it has reached, if frames are told apart by that.
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

/// What one thread gained at one node in one slice of time.
#[derive(Clone, Copy)]
pub struct Charge<'a> {
    pub thread: &'a Thread,
    pub node: u32,
    pub slice: &'a Slice,
    row: usize,
}

impl Charge<'_> {
    pub fn value(&self, metric: usize) -> u64 {
        self.slice.columns[metric].values[self.row]
    }
}

impl Stacks<'_> {
    pub fn figures(&self, node: u32) -> Figures {
        self.tree.figures(node)
    }

    pub fn exclusive(&self, node: u32) -> &[u64] {
        self.tree.exclusive(node)
    }

    /// Every node with its depth, each before its descendants and after those of its earlier siblings.
    pub fn depth_first(&self) -> Vec<(u32, usize)> {
        let children = self.tree.children(0);
        let below = |node, depth| children.of(node).iter().rev().map(move |&child| (child, depth));
        let (mut order, mut waiting) = (Vec::new(), Vec::from_iter(below(None, 0)));
        while let Some((node, depth)) = waiting.pop() {
            order.push((node, depth));
            waiting.extend(below(Some(node), depth + 1));
        }
        order
    }
}

impl<'a> Selection<'a> {
    /// With `by_line`, a function has a node for each of its lines on a path.
    pub fn stacks(&self, by_line: bool) -> Stacks<'a> {
        let (profile, mut charges) = (self.profile, Vec::new());
        let grain = if by_line { Grain::Lines } else { Grain::Functions };
        let tree = Tree::grow_placing(self, grain, |slice, row, node| {
            charges.push(Charge { thread: &profile.threads[slice.threads[row] as usize], node, slice, row });
        });
        charges.sort_by_key(|charge| charge.slice.start_ns);
        let frames = tree.nodes().map(|node| {
            let step = tree.step(node);
            let (file, line) = match step.place {
                Place::Line { file, line } => (file.map(|id| &*profile.symbols.files[id as usize]), line),
                _ => (None, None),
            };
            let function = self.function(step);
            StackFrame { parent: tree.parent(node), function, inlined: step.inlined, file, line }
        });
        Stacks { frames: frames.collect(), charges, tree }
    }
}
