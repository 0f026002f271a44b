//! Finds what the things that only the baseline has are called now.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::names::unversioned;
use crate::{Function, FunctionKind};

pub(super) struct Pairing<T> {
    gone: BTreeSet<T>,
    added: BTreeSet<T>,
    renamed: BTreeMap<T, T>,
}

impl<T: Clone + Ord> Pairing<T> {
    pub fn new([base, new]: [BTreeSet<T>; 2]) -> Pairing<T> {
        Pairing { gone: &base - &new, added: &new - &base, renamed: BTreeMap::new() }
    }

    /// Pairs those that are left, where just one on each side has a trait. `of` is also told the side.
    pub fn by<K: Eq + Hash>(mut self, of: impl Fn(usize, &T) -> Option<K>) -> Pairing<T> {
        let mut holders: FxHashMap<K, [Vec<T>; 2]> = FxHashMap::default();
        for (side, items) in [&self.gone, &self.added].into_iter().enumerate() {
            for (key, item) in items.iter().filter_map(|item| Some((of(side, item)?, item))) {
                holders.entry(key).or_default()[side].push(item.clone());
            }
        }
        for [gone, added] in holders.values() {
            if let ([old], [new]) = (&gone[..], &added[..]) {
                self.pair(old, new);
            }
        }
        self
    }

    /// Pairs each that is left with the likest of the other side. A likeness of zero is none.
    fn by_likeness(mut self, likeness: impl Fn(&T, &T) -> usize) -> Pairing<T> {
        for old in self.gone.clone() {
            let scores = self.added.iter().map(|new| (likeness(&old, new), new));
            if let Some((_, new)) = scores.filter(|&(score, _)| score > 0).max() {
                self.pair(&old, &new.clone());
            }
        }
        self
    }

    fn pair(&mut self, old: &T, new: &T) {
        self.gone.remove(old);
        self.added.remove(new);
        self.renamed.insert(old.clone(), new.clone());
    }

    pub fn now<'t>(&'t self, item: &'t T) -> &'t T {
        self.renamed.get(item).unwrap_or(item)
    }
}

#[derive(Default)]
struct Traits<'f> {
    build_id: &'f [u8],
    is_program: bool,
    functions: FxHashSet<&'f str>,
}

/// Modules by file name. Each function comes with its side, and `programs` are each side's executables.
pub(super) fn modules<'f>(
    functions: impl Iterator<Item = (usize, &'f Function<'f>)>,
    programs: &[FxHashSet<&[u8]>; 2],
) -> Pairing<String> {
    let mut sides: [BTreeMap<String, Traits>; 2] = Default::default();
    for (side, function) in functions {
        let Some(module) = function.module else { continue };
        let traits = sides[side].entry(module.name().into_owned()).or_default();
        traits.build_id = &module.build_id;
        traits.is_program |= programs[side].contains(&module.path[..]);
        traits.functions.insert(&function.name);
    }
    let shared_functions = |old: &String, new: &String| {
        let (old, new) = (&sides[0][old].functions, &sides[1][new].functions);
        let shared = old.intersection(new).count();
        if 2 * shared >= old.len().max(new.len()) { shared } else { 0 }
    };
    Pairing::new(sides.each_ref().map(|side| side.keys().cloned().collect()))
        .by(|side, name| Some(sides[side][name].build_id).filter(|id| !id.is_empty()))
        .by(|_, name| Some(unversioned(name)))
        .by_likeness(shared_functions)
        .by(|side, name| sides[side][name].is_program.then_some(()))
}

/// The roots of the call trees, by name.
pub(super) fn programs<'f>(functions: impl Iterator<Item = (usize, &'f Function<'f>)>) -> Pairing<String> {
    let mut sides: [BTreeSet<String>; 2] = Default::default();
    for (side, program) in functions.filter(|(_, function)| function.kind == FunctionKind::Program) {
        sides[side].insert(program.name.to_string());
    }
    Pairing::new(sides).by(|_, name| Some(unversioned(name))).by(|_, _| Some(()))
}
