//! Every stack of a selection, by thread and time, for other tools' formats.

use std::iter::successors;

use vesper_profile::{Slice, Thread};

use super::call_tree::LONGEST_CYCLE;
use crate::figures::add;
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

    pub fn inclusive(&self, node: u32) -> &[u64] {
        self.tree.inclusive(node)
    }

    pub fn exclusive(&self, node: u32) -> &[u64] {
        self.tree.exclusive(node)
    }

    /// Keeps one turn of each recursion, and tells whether there was any. Every stack keeps its innermost function
    /// and the set of those above it, so each function keeps its own and its total figures. Calls are not kept.
    pub fn fold_recursion(&mut self, metrics: usize) -> bool {
        let (old, mut tree) = (&self.tree, Tree::new(metrics));
        let (mut copies, mut frames, mut above) = (Vec::<u32>::new(), Vec::new(), Vec::new());
        for node in old.nodes() {
            let (step, parent) = (old.step(node), old.parent(node).map(|parent| copies[parent as usize]));
            above.clear();
            above.extend(successors(parent, |&node| tree.parent(node)).take(2 * LONGEST_CYCLE - 1));
            let key = |height: usize| {
                let step = height.checked_sub(1).map_or(step, |index| tree.step(above[index]));
                (step.function, step.place)
            };
            let ends_turn = |&length: &usize| (0..length).all(|height| key(height) == key(height + length));
            let copy = match (1..=above.len().div_ceil(2)).find(ends_turn) {
                Some(length) => above[length - 1],
                None => tree.child(parent, step),
            };
            if copy as usize == frames.len() {
                frames.push(StackFrame { parent, ..self.frames[node as usize] });
            }
            add(tree.exclusive_mut(copy), old.exclusive(node));
            copies.push(copy);
        }
        tree.add_up();
        self.charges.iter_mut().for_each(|charge| charge.node = copies[charge.node as usize]);
        (self.tree, self.frames) = (tree, frames);
        self.frames.len() < copies.len()
    }

    /// By node. A root's is 0.
    pub fn depths(&self) -> Vec<u32> {
        let mut depths: Vec<u32> = Vec::with_capacity(self.frames.len());
        for frame in &self.frames {
            depths.push(frame.parent.map_or(0, |parent| depths[parent as usize] + 1));
        }
        depths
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
