//! The call tree seen from elsewhere: from chosen functions down, or from the leaves up.

use crate::figures::add;
use crate::tree::{Step, Tree};

/// Inverting costs a step for each frame of each distinct stack, which is quadratic in deep recursion.
const MAX_INVERSION_STEPS: usize = 8_000_000;

/// The outermost calls of the chosen functions, each function's merged into one root.
pub(super) fn rerooted(tree: &Tree, chosen: &[bool], metrics: usize) -> Tree {
    let mut new = Tree::new(metrics);
    let mut copies: Vec<Option<u32>> = Vec::with_capacity(tree.len());
    for node in tree.nodes() {
        let step = tree.step(node);
        let copy = match tree.parent(node).and_then(|parent| copies[parent as usize]) {
            Some(parent) => Some(new.child(Some(parent), step)),
            None => chosen[step.function as usize].then(|| new.child(None, Step::of(step.function))),
        };
        if let Some(copy) = copy {
            add(new.exclusive_mut(copy), tree.exclusive(node));
        }
        copies.push(copy);
    }
    new.add_up();
    new
}

pub(super) struct Inverted {
    pub tree: Tree,
    /// Callers further away than this were left out.
    pub depth_limit: Option<usize>,
}

/// Under each program, the functions that did the work, and beneath each its callers.
pub(super) fn inverted(tree: &Tree, metrics: usize) -> Inverted {
    let mut roots = Vec::with_capacity(tree.len());
    for node in tree.nodes() {
        roots.push(tree.parent(node).map_or(node, |parent| roots[parent as usize]));
    }
    let leaves: Vec<u32> =
        tree.nodes().filter(|&node| tree.exclusive(node).iter().any(|&value| value > 0)).collect();
    let depth_limit = affordable_depth(tree, &leaves);
    let mut new = Tree::new(metrics);
    for leaf in leaves {
        let values = tree.exclusive(leaf);
        let program = new.child(None, tree.step(roots[leaf as usize]));
        let worker = new.child(Some(program), tree.step(leaf));
        add(new.inclusive_mut(program), values);
        add(new.exclusive_mut(worker), values);
        add_callers(&mut new, worker, tree, leaf, values, depth_limit);
    }
    Inverted { tree: new, depth_limit }
}

/// The chosen functions, and beneath each the callers of its outermost calls.
pub(super) fn inverted_from(tree: &Tree, chosen: &[bool], metrics: usize) -> Inverted {
    let mut outermost: Vec<Option<u32>> = Vec::with_capacity(tree.len());
    for node in tree.nodes() {
        let above = tree.parent(node).and_then(|parent| outermost[parent as usize]);
        outermost.push(above.or(chosen[tree.step(node).function as usize].then_some(node)));
    }
    let calls: Vec<u32> = tree.nodes().filter(|&node| outermost[node as usize] == Some(node)).collect();
    let depth_limit = affordable_depth(tree, &calls);
    let mut new = Tree::new(metrics);
    for node in tree.nodes() {
        let function = tree.step(node).function;
        let Some(call) = outermost[node as usize].filter(|&call| tree.step(call).function == function) else {
            continue;
        };
        let root = new.child(None, Step::of(function));
        add(new.exclusive_mut(root), tree.exclusive(node));
        if call == node {
            add_callers(&mut new, root, tree, call, tree.inclusive(call), depth_limit);
        }
    }
    Inverted { tree: new, depth_limit }
}

fn add_callers(new: &mut Tree, mut copy: u32, tree: &Tree, node: u32, values: &[u64], limit: Option<usize>) {
    add(new.inclusive_mut(copy), values);
    let callers = std::iter::successors(tree.parent(node), |&caller| tree.parent(caller));
    for caller in callers.filter(|&caller| tree.parent(caller).is_some()).take(limit.unwrap_or(usize::MAX)) {
        copy = new.child(Some(copy), tree.step(caller));
        add(new.inclusive_mut(copy), values);
    }
}

fn affordable_depth(tree: &Tree, starts: &[u32]) -> Option<usize> {
    let mut depths: Vec<usize> = Vec::with_capacity(tree.len());
    for node in tree.nodes() {
        depths.push(tree.parent(node).map_or(0, |parent| depths[parent as usize] + 1));
    }
    let steps: usize = starts.iter().map(|&node| depths[node as usize]).sum();
    (steps > MAX_INVERSION_STEPS).then(|| (MAX_INVERSION_STEPS / starts.len()).max(1))
}
