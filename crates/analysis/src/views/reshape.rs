//! The call tree seen from elsewhere: from chosen functions down, or from the leaves up.

use crate::figures::add;
use crate::tree::{Step, Tree};
use crate::{Calls, Probed};

/// Inverting costs a step for each frame of each distinct stack, which is quadratic in deep recursion.
const MAX_INVERSION_STEPS: usize = 20_000_000;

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
            new.add_calls(copy, tree.calls(node));
        }
        copies.push(copy);
    }
    new.add_up();
    new
}

/// An inverted tree in the making: its first functions, and the stacks that are still to be climbed.
pub(super) struct Inversion<'t> {
    original: &'t Tree,
    inverted: Tree,
    climbers: Vec<Climber<'t>>,
}

struct Climber<'t> {
    in_original: u32,
    in_inverted: u32,
    values: &'t [u64],
    /// Of the function that it set out from.
    calls: Calls,
}

impl<'t> Inversion<'t> {
    /// Under each program, the functions that did the work.
    pub fn of_all_work(original: &'t Tree, metrics: usize, probed: Probed) -> Inversion<'t> {
        let (mut inverted, mut climbers) = (Tree::new(metrics), Vec::new());
        let mut programs: Vec<u32> = Vec::with_capacity(original.len());
        for node in original.nodes() {
            let (step, values) = (original.step(node), original.exclusive(node));
            let program = original
                .parent(node)
                .map_or_else(|| inverted.child(None, step), |parent| programs[parent as usize]);
            programs.push(program);
            if values.iter().any(|&value| value > 0) {
                let worker = inverted.child(Some(program), step);
                add(inverted.inclusive_mut(program), values);
                add(inverted.inclusive_mut(worker), values);
                add(inverted.exclusive_mut(worker), values);
                let calls = original.calls(node).of_own_work(probed.has_estimates(values));
                inverted.add_calls(worker, calls);
                climbers.push(Climber { in_original: node, in_inverted: worker, values, calls });
            }
        }
        Inversion { original, inverted, climbers }
    }

    /// The chosen functions, to be climbed from their outermost calls.
    pub fn of_functions(original: &'t Tree, chosen: &[bool], metrics: usize) -> Inversion<'t> {
        let (mut inverted, mut climbers) = (Tree::new(metrics), Vec::new());
        let mut outermost: Vec<Option<u32>> = Vec::with_capacity(original.len());
        for node in original.nodes() {
            let function = original.step(node).function;
            let above = original.parent(node).and_then(|parent| outermost[parent as usize]);
            outermost.push(above.or(chosen[function as usize].then_some(function)));
            if outermost[node as usize] != Some(function) {
                continue;
            }
            let root = inverted.child(None, Step::of(function));
            add(inverted.exclusive_mut(root), original.exclusive(node));
            let calls = original.calls(node);
            inverted.add_calls(root, if above.is_some() { calls.nested() } else { calls });
            if above.is_none() {
                add(inverted.inclusive_mut(root), original.inclusive(node));
                climbers.push(Climber {
                    in_original: node,
                    in_inverted: root,
                    values: original.inclusive(node),
                    calls,
                });
            }
        }
        Inversion { original, inverted, climbers }
    }

    /// Adds the callers a level at a time, but none beneath a node that trimming will hide. If the tree is
    /// too large to finish, it comes with the number of levels that it has.
    pub fn finish(self, metric: usize, trim: Option<f64>) -> (Tree, Option<usize>) {
        let Inversion { original, mut inverted, mut climbers } = self;
        let total = climbers.iter().map(|climber| climber.values[metric]).sum();
        let caller = |node| original.parent(node).filter(|&caller| original.parent(caller).is_some());
        let (mut levels, mut steps) = (0, 0);
        loop {
            climbers.retain(|climber| {
                caller(climber.in_original).is_some()
                    && survives_trimming(inverted.inclusive(climber.in_inverted)[metric], total, trim)
            });
            steps += climbers.len();
            if climbers.is_empty() || steps > MAX_INVERSION_STEPS {
                return (inverted, (!climbers.is_empty()).then_some(levels));
            }
            for climber in &mut climbers {
                let Some(caller) = caller(climber.in_original) else { continue };
                climber.in_original = caller;
                climber.in_inverted = inverted.child(Some(climber.in_inverted), original.step(caller));
                add(inverted.inclusive_mut(climber.in_inverted), climber.values);
                inverted.add_calls(climber.in_inverted, climber.calls);
            }
            levels += 1;
        }
    }
}

pub(super) fn survives_trimming(weight: u64, total: u64, trim: Option<f64>) -> bool {
    trim.is_none_or(|trim| 100.0 * weight as f64 >= trim * total as f64)
}
