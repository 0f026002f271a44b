//! From the profile's paths of locations to a tree of functions, lines or instructions.

use rustc_hash::FxHashMap;
use vesper_profile::{PathNode, Slice};

use super::{Place, Step, Tree};
use crate::catalog::Frame;
use crate::{Function, FunctionKind, Selection};

/// How finely a tree tells frames apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grain {
    Functions,
    /// The same, with a root for each class of allocations, or each lock.
    Classes,
    Lines,
    /// One step for each location, named after the innermost function there.
    Instructions,
}

impl Tree {
    /// The tree of a selection's samples, with a root for each program.
    pub fn grow(selection: &Selection, grain: Grain) -> Tree {
        Tree::grow_placing(selection, grain, |_, _, _| {})
    }

    /// `placed` is told the node that each row of each slice is charged to.
    pub fn grow_placing<'a>(
        selection: &Selection<'a>,
        grain: Grain,
        mut placed: impl FnMut(&'a Slice, usize, u32),
    ) -> Tree {
        let Selection { profile, catalog, .. } = selection;
        let mut tree = Tree::new(selection.metrics());
        // One process among thousands has few of the paths.
        let paths = if selection.holdings.is_some() { 0 } else { profile.paths.len() };
        let mut grown = Grown { latest: vec![None; paths], displaced: FxHashMap::default() };
        let program_of = |thread: u32| catalog.programs[profile.threads[thread as usize].process as usize];
        let mut missing = Vec::new();
        let calls_mine = if selection.filter.neighbours.callers { catalog.calls_mine(profile) } else { &[] };
        tree.index.reserve(paths);
        for (slice, row) in selection.samples() {
            let program = match slice.classes.get(row) {
                Some(&class) if grain == Grain::Classes => catalog.classes[class as usize],
                _ => program_of(slice.threads[row]),
            };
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
                node = tree.descend(selection, grain, node, id, calls_mine.get(id as usize) == Some(&true));
                grown.insert(program, id, node);
            }
            let is_root =
                |function: &Function| function.kind == FunctionKind::Program || function.is_false_root();
            if selection.filter.just_my_code && is_root(selection.function(tree.step(node))) {
                node = tree.child(Some(node), Step::of(catalog.other_code));
            }
            placed(slice, row, node);
            let sums = tree.exclusive_mut(node).iter_mut();
            sums.zip(&slice.columns).for_each(|(sum, column)| *sum += column.values[row]);
        }
        tree.add_up();
        tree.count_calls(selection, |thread, path| grown.get(program_of(thread), path));
        tree
    }

    fn descend(
        &mut self,
        selection: &Selection,
        grain: Grain,
        mut node: u32,
        path: u32,
        calls_mine: bool,
    ) -> u32 {
        let Selection { profile, catalog, filter, .. } = selection;
        let PathNode { parent, location } = profile.paths[path as usize];
        let all = catalog.path_frames(profile, path);
        let function = |frame: &Frame| &catalog.functions[frame.function as usize];
        let is_neighbour = |at: usize| {
            let in_parent = || catalog.frames(profile.paths[parent? as usize].location).last();
            let caller = || all[..at].last().or_else(in_parent);
            (filter.neighbours.callees && caller().is_some_and(|caller| function(caller).is_mine()))
                || (filter.neighbours.callers
                    && all.get(at + 1).map_or(calls_mine, |callee| function(callee).is_mine()))
        };
        let shown =
            all.iter().take_while(|frame| !function(frame).is_wrapper).enumerate().filter(|&(at, frame)| {
                !filter.just_my_code
                    || function(frame).is_mine()
                    || function(frame).is_false_root()
                    || is_neighbour(at)
            });
        let frames = shown.map(|(_, frame)| frame);
        let outer = if grain == Grain::Instructions { frames.clone().count().saturating_sub(1) } else { 0 };
        for frame in frames.skip(outer) {
            let place = match grain {
                Grain::Functions | Grain::Classes => Place::Anywhere,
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
    /// If it is empty, all are.
    latest: Vec<Option<(u32, u32)>>,
    displaced: FxHashMap<(u32, u32), u32>,
}

impl Grown {
    fn get(&self, program: u32, path: u32) -> Option<u32> {
        match self.latest.get(path as usize) {
            Some(None) => None,
            Some(&Some((latest, node))) if latest == program => Some(node),
            _ => self.displaced.get(&(program, path)).copied(),
        }
    }

    fn insert(&mut self, program: u32, path: u32, node: u32) {
        let latest = self.latest.get_mut(path as usize);
        if let Some((program, node)) = latest.map_or(Some((program, node)), |it| it.replace((program, node)))
        {
            self.displaced.insert((program, path), node);
        }
    }
}
