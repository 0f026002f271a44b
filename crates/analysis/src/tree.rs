//! The call tree that views are read from. Stacks can be 100,000 deep, so nothing here recurses.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::figures::add;
use crate::{Figures, Selection};

/// How finely a tree tells frames apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grain {
    Functions,
    Lines,
    /// One step for each location, named after the innermost function there.
    Instructions,
}

/// A frame of a stack, as a tree tells it from its siblings.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
    index: FxHashMap<(Option<u32>, Step), u32>,
}

/// The sum of the nodes that share a key.
pub(crate) struct Tally<K> {
    pub key: K,
    pub inlined: bool,
    pub figures: Figures,
}

impl Tree {
    pub fn new(metrics: usize) -> Tree {
        Tree { metrics, nodes: vec![], inclusive: vec![], exclusive: vec![], index: FxHashMap::default() }
    }

    /// The tree of a selection's samples, with a root for each program.
    pub fn grow(selection: &Selection, grain: Grain) -> Tree {
        let Selection { profile, catalog, .. } = selection;
        let mut tree = Tree::new(selection.metrics());
        let mut grown: FxHashMap<(u32, u32), u32> = FxHashMap::default();
        let mut missing = Vec::new();
        for (slice, row) in selection.samples() {
            let program = catalog.programs[profile.threads[slice.threads[row] as usize].process as usize];
            let mut path = Some(slice.paths[row]);
            let mut node = loop {
                let Some(id) = path else { break tree.child(None, Step::of(program)) };
                if let Some(&node) = grown.get(&(program, id)) {
                    break node;
                }
                missing.push(id);
                path = profile.paths[id as usize].parent;
            };
            while let Some(id) = missing.pop() {
                node = tree.descend(selection, grain, node, profile.paths[id as usize].location);
                grown.insert((program, id), node);
            }
            if selection.filter.just_my_code && !selection.function(tree.step(node)).is_mine() {
                node = tree.child(Some(node), Step::of(catalog.other_code));
            }
            let sums = tree.exclusive_mut(node).iter_mut();
            sums.zip(&slice.columns).for_each(|(sum, column)| *sum += column.values[row]);
        }
        tree.add_up();
        tree
    }

    fn descend(&mut self, selection: &Selection, grain: Grain, mut node: u32, location: u32) -> u32 {
        let mut frames = selection.catalog.frames(location).iter().filter(|frame| {
            let function = &selection.catalog.functions[frame.function as usize];
            !selection.filter.just_my_code || function.is_mine() || function.is_truncation()
        });
        while let Some(frame) = if grain == Grain::Instructions { frames.next_back() } else { frames.next() }
        {
            let place = match grain {
                Grain::Functions => Place::Anywhere,
                Grain::Lines => Place::Line { file: frame.file, line: frame.line },
                Grain::Instructions => Place::Location(location),
            };
            node = self.child(Some(node), Step { function: frame.function, inlined: frame.inlined, place });
            if grain == Grain::Instructions {
                break;
            }
        }
        node
    }

    /// Finds or adds a node.
    pub fn child(&mut self, parent: Option<u32>, step: Step) -> u32 {
        *self.index.entry((parent, step)).or_insert_with(|| {
            self.nodes.push((parent, step));
            self.inclusive.resize(self.nodes.len() * self.metrics, 0);
            self.exclusive.resize(self.nodes.len() * self.metrics, 0);
            self.nodes.len() as u32 - 1
        })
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
        Figures { inclusive: self.inclusive(node).to_vec(), exclusive: self.exclusive(node).to_vec() }
    }

    /// Every node's children, heaviest first.
    pub fn children(&self, metric: usize) -> Children {
        let mut nodes: Vec<u32> = self.nodes().collect();
        nodes
            .sort_by_cached_key(|&node| (self.parent(node), std::cmp::Reverse(self.inclusive(node)[metric])));
        let mut starts = vec![0; self.len() + 2];
        self.nodes.iter().for_each(|&(parent, _)| starts[Children::slot(parent) + 1] += 1);
        (1..starts.len()).for_each(|slot| starts[slot] += starts[slot - 1]);
        Children { nodes, starts }
    }

    /// Adds up the nodes by key, leaving out the roots. A stack counts once toward an inclusive value,
    /// however often the key is on it.
    pub fn tally<K: Copy + Eq + Hash>(&self, key_of: impl Fn(u32) -> Option<K>) -> Vec<Tally<K>> {
        let children = self.children(0);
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
            if let Some(key) = key_of(node) {
                let position = *positions.entry(key).or_insert_with(|| {
                    tallies.push(Tally { key, inlined: true, figures: Figures::zero(self.metrics) });
                    on_stack.push(false);
                    tallies.len() - 1
                });
                let tally = &mut tallies[position];
                tally.inlined &= self.step(node).inlined;
                add(&mut tally.figures.exclusive, self.exclusive(node));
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
