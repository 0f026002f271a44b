//! From the profile's paths of locations to a tree of functions, lines or instructions.

use rustc_hash::FxHashMap;

use super::{Place, Step, Tree};
use crate::Selection;

/// How finely a tree tells frames apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grain {
    Functions,
    Lines,
    /// One step for each location, named after the innermost function there.
    Instructions,
}

impl Tree {
    /// The tree of a selection's samples, with a root for each program.
    pub fn grow(selection: &Selection, grain: Grain) -> Tree {
        let Selection { profile, catalog, .. } = selection;
        let mut tree = Tree::new(selection.metrics());
        let mut grown = Grown { latest: vec![None; profile.paths.len()], displaced: FxHashMap::default() };
        let mut missing = Vec::new();
        tree.index.reserve(profile.paths.len());
        for (slice, row) in selection.samples() {
            let program = catalog.programs[profile.threads[slice.threads[row] as usize].process as usize];
            let mut path = Some(slice.paths[row]);
            let mut node = loop {
                let Some(id) = path else { break tree.child(None, Step::of(program)) };
                if let Some(node) = grown.get(program, id) {
                    break node;
                }
                missing.push(id);
                path = profile.paths[id as usize].parent;
            };
            while let Some(id) = missing.pop() {
                node = tree.descend(selection, grain, node, profile.paths[id as usize].location);
                grown.insert(program, id, node);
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
        let frames = selection.catalog.frames(location).iter().filter(|frame| {
            let function = || &selection.catalog.functions[frame.function as usize];
            !selection.filter.just_my_code || function().is_mine() || function().is_truncation()
        });
        let outer = if grain == Grain::Instructions { frames.clone().count().saturating_sub(1) } else { 0 };
        for frame in frames.skip(outer) {
            let place = match grain {
                Grain::Functions => Place::Anywhere,
                Grain::Lines => Place::Line { file: frame.file, line: frame.line },
                Grain::Instructions => Place::Location(location),
            };
            node = self.child(Some(node), Step { function: frame.function, inlined: frame.inlined, place });
        }
        node
    }
}

/// The node that each of the profile's paths has become, under each program.
struct Grown {
    /// By path, a program and its node. Nearly every path belongs to one program, so few are hashed.
    latest: Vec<Option<(u32, u32)>>,
    displaced: FxHashMap<(u32, u32), u32>,
}

impl Grown {
    fn get(&self, program: u32, path: u32) -> Option<u32> {
        let (latest, node) = self.latest[path as usize]?;
        if latest == program { Some(node) } else { self.displaced.get(&(program, path)).copied() }
    }

    fn insert(&mut self, program: u32, path: u32, node: u32) {
        if let Some((program, node)) = self.latest[path as usize].replace((program, node)) {
            self.displaced.insert((program, path), node);
        }
    }
}
