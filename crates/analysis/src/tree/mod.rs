//! The call tree that views are read from. Stacks can be 100,000 deep, so nothing here recurses.

mod calls;
mod grow;
mod inherited;
mod percentiles;
mod untimed;

use std::cmp::Reverse;
use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(crate) use grow::Grain;

use crate::figures::add;
use crate::{Calls, Figures};

/// A frame of a stack, as a tree tells it from its siblings.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub function: u32,
    pub inlined: bool,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Anywhere,
    Line { file: Option<u32>, line: Option<u32> },
    Location(u32),
}

impl Step {
    pub fn of(function: u32) -> Step {
        Step { function, inlined: false, place: Place::Anywhere }
    }
}

/// Nodes are numbered so that a parent comes before its children.
pub(crate) struct Tree {
    metrics: usize,
    nodes: Vec<(Option<u32>, Step)>,
    inclusive: Vec<u64>,
    exclusive: Vec<u64>,
    /// Ends with the last node that has any, so a sampled run pays nothing for it.
    calls: Vec<Calls>,
    index: FxHashMap<(Option<u32>, u32, Place), u32>,
}

/// The sum of the nodes that share a key.
pub(crate) struct Tally<K> {
    pub key: K,
    pub inlined: bool,
    pub figures: Figures,
}

impl Tree {
    pub fn new(metrics: usize) -> Tree {
        Tree {
            metrics,
            nodes: vec![],
            inclusive: vec![],
            exclusive: vec![],
            calls: vec![],
            index: FxHashMap::default(),
        }
    }

    /// The same nodes with one metric, of which `exclusive` has a value for each. No node can be added.
    pub fn weighed(&self, exclusive: Vec<u64>) -> Tree {
        let mut tree = Tree { nodes: self.nodes.clone(), exclusive, ..Tree::new(1) };
        tree.add_up();
        tree
    }

    /// Finds or adds a node. It counts as inlined only while every call that it stands for is.
    pub fn child(&mut self, parent: Option<u32>, step: Step) -> u32 {
        let node = *self.index.entry((parent, step.function, step.place)).or_insert_with(|| {
            self.nodes.push((parent, step));
            self.inclusive.resize(self.nodes.len() * self.metrics, 0);
            self.exclusive.resize(self.nodes.len() * self.metrics, 0);
            self.nodes.len() as u32 - 1
        });
        self.nodes[node as usize].1.inlined &= step.inlined;
        node
    }

    /// Works out the inclusive values from the exclusive ones.
    pub fn add_up(&mut self) {
        self.inclusive.clone_from(&self.exclusive);
        for (node, (parent, _)) in self.nodes.iter().enumerate().rev() {
            if let Some(parent) = parent {
                let (before, from_node) = self.inclusive.split_at_mut(node * self.metrics);
                add(&mut before[*parent as usize * self.metrics..], &from_node[..self.metrics]);
            }
        }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn nodes(&self) -> std::ops::Range<u32> {
        0..self.nodes.len() as u32
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.nodes.iter().map(|&(_, step)| step)
    }

    pub fn step(&self, node: u32) -> Step {
        self.nodes[node as usize].1
    }

    pub fn parent(&self, node: u32) -> Option<u32> {
        self.nodes[node as usize].0
    }

    pub fn inclusive(&self, node: u32) -> &[u64] {
        &self.inclusive[node as usize * self.metrics..][..self.metrics]
    }

    pub fn exclusive(&self, node: u32) -> &[u64] {
        &self.exclusive[node as usize * self.metrics..][..self.metrics]
    }

    pub fn inclusive_mut(&mut self, node: u32) -> &mut [u64] {
        &mut self.inclusive[node as usize * self.metrics..][..self.metrics]
    }

    pub fn exclusive_mut(&mut self, node: u32) -> &mut [u64] {
        &mut self.exclusive[node as usize * self.metrics..][..self.metrics]
    }

    pub fn figures(&self, node: u32) -> Figures {
        Figures {
            inclusive: self.inclusive(node).to_vec(),
            exclusive: self.exclusive(node).to_vec(),
            calls: self.calls(node),
        }
    }

    pub fn calls(&self, node: u32) -> Calls {
        self.calls.get(node as usize).copied().unwrap_or_default()
    }

    pub fn add_calls(&mut self, node: u32, calls: Calls) {
        if calls != Calls::default() {
            self.calls.resize(self.calls.len().max(node as usize + 1), Calls::default());
            self.calls[node as usize].add(&calls);
        }
    }

    /// Every node's children, heaviest first.
    pub fn children(&self, metric: usize) -> Children {
        let mut children = self.unsorted_children(|_| true);
        for bounds in children.starts.windows(2).filter(|bounds| bounds[1] - bounds[0] > 1) {
            children.nodes[bounds[0]..bounds[1]].sort_by_key(|&node| Reverse(self.inclusive(node)[metric]));
        }
        children
    }

    pub fn unsorted_children(&self, is_wanted: impl Fn(u32) -> bool) -> Children {
        let wanted = || self.nodes().filter(|&node| is_wanted(node));
        // Each slot counts up to its end, and then down to its start as it is filled.
        let mut starts = vec![0; self.len() + 2];
        wanted().for_each(|node| starts[Children::slot(self.parent(node))] += 1);
        (1..starts.len()).for_each(|slot| starts[slot] += starts[slot - 1]);
        let mut nodes = vec![0; self.len()];
        for node in wanted().rev() {
            let start = &mut starts[Children::slot(self.parent(node))];
            *start -= 1;
            nodes[*start] = node;
        }
        Children { nodes, starts }
    }

    /// Adds up the nodes by key, leaving out the roots. A stack counts once toward an inclusive value,
    /// however often the key is on it.
    pub fn tally<K: Copy + Eq + Hash>(&self, key_of: impl Fn(u32) -> Option<K>) -> Vec<Tally<K>> {
        // The walk jumps about in memory, so it keeps to the branches that have a key.
        let keys: Vec<Option<K>> =
            self.nodes().map(|node| self.parent(node).and_then(|_| key_of(node))).collect();
        let mut leads_to_key: Vec<bool> = keys.iter().map(Option::is_some).collect();
        for (node, parent) in self.nodes().rev().filter_map(|node| Some((node, self.parent(node)?))) {
            leads_to_key[parent as usize] |= leads_to_key[node as usize];
        }
        let children = self.unsorted_children(|node| leads_to_key[node as usize]);
        let mut tallies: Vec<Tally<K>> = Vec::new();
        let mut positions = FxHashMap::default();
        let mut on_stack: Vec<bool> = Vec::new();
        enum Visit {
            Enter(u32),
            Leave { tally: usize },
        }
        let below = |node| children.of(Some(node)).iter().rev().map(|&child| Visit::Enter(child));
        let mut visits: Vec<Visit> = children.of(None).iter().rev().flat_map(|&root| below(root)).collect();
        while let Some(visit) = visits.pop() {
            let node = match visit {
                Visit::Enter(node) => node,
                Visit::Leave { tally } => {
                    on_stack[tally] = false;
                    continue;
                }
            };
            if let Some(key) = keys[node as usize] {
                let position = *positions.entry(key).or_insert_with(|| {
                    tallies.push(Tally { key, inlined: true, figures: Figures::zero(self.metrics) });
                    on_stack.push(false);
                    tallies.len() - 1
                });
                let tally = &mut tallies[position];
                tally.inlined &= self.step(node).inlined;
                add(&mut tally.figures.exclusive, self.exclusive(node));
                let calls = self.calls(node);
                tally.figures.calls.add(&if on_stack[position] { calls.nested() } else { calls });
                if !std::mem::replace(&mut on_stack[position], true) {
                    add(&mut tally.figures.inclusive, self.inclusive(node));
                    visits.push(Visit::Leave { tally: position });
                }
            }
            visits.extend(below(node));
        }
        tallies
    }
}

pub(crate) struct Children {
    nodes: Vec<u32>,
    starts: Vec<usize>,
}

impl Children {
    /// The roots are the children of `None`.
    pub fn of(&self, parent: Option<u32>) -> &[u32] {
        let slot = Children::slot(parent);
        &self.nodes[self.starts[slot]..self.starts[slot + 1]]
    }

    fn slot(parent: Option<u32>) -> usize {
        parent.map_or(0, |parent| parent as usize + 1)
    }
}
