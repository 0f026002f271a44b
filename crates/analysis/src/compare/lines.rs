//! Source lines, matched across an edit.

use rustc_hash::FxHashMap;

use super::measure::Measure;
use super::names::tail;
use super::{Changed, Comparison};
use crate::tree::{Grain, Place};

impl<'c> Comparison<'c> {
    /// Lines are counted from their function's first, so that an edit above it moves none of them.
    pub(super) fn changes_by_line(
        &'c self,
        measures: &[Measure],
        is_wanted: &dyn Fn(u32) -> bool,
    ) -> (Vec<Changed<LineKey<'c>>>, FxHashMap<LineKey<'c>, Position<'c>>) {
        let mut places: FxHashMap<LineKey, Position> = FxHashMap::default();
        let changes = self.changes(measures, |index, run| {
            let (tree, ids) = (run.tree(Grain::Lines), &self.identities.of_runs[index]);
            let mut first_lines: FxHashMap<u32, u32> = FxHashMap::default();
            for (line, &id) in
                run.catalog.functions.iter().zip(ids).filter_map(|(it, id)| Some((it.line?, id)))
            {
                first_lines.entry(id).and_modify(|first| *first = line.min(*first)).or_insert(line);
            }
            let key = |node| {
                let step = tree.step(node);
                let id = Some(ids[step.function as usize]).filter(|&id| is_wanted(id))?;
                let (file, line) = match step.place {
                    Place::Line { file, line } if !self.identities.all[id as usize].is_lump => {
                        (run.file(file), line)
                    }
                    _ => (None, None),
                };
                let first = first_lines.get(&id).filter(|_| file == run.function(step).file);
                let other_file = file.filter(|_| first.is_none()).map(|file| tail(file, 1));
                let key =
                    (id, other_file, line.map(|line| i64::from(line) - i64::from(*first.unwrap_or(&0))));
                let place = places.entry(key).or_default();
                (place.0, place.1[usize::from(index >= self.base_runs)]) = (file, line);
                Some(key)
            };
            let keys: Vec<Option<LineKey>> = tree.nodes().map(key).collect();
            tree.tally(|node| keys[node as usize])
                .into_iter()
                .map(|tally| (tally.key, tally.figures))
                .collect()
        });
        (changes, places)
    }
}

/// A function, the file if it is not the function's own, and the line.
pub(super) type LineKey<'c> = (u32, Option<&'c str>, Option<i64>);

/// A file, and the line on each side.
type Position<'c> = (Option<&'c str>, [Option<u32>; 2]);
