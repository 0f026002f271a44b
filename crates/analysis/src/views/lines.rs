use rustc_hash::{FxHashMap, FxHashSet};
use vesper_spec::{Outline, Spec};

use crate::tree::{Grain, Place};
use crate::{Error, Extent, Row, Selection};

/// One line of one function. Its inclusive values take in what was called or inlined there.
#[derive(Clone, Debug, PartialEq)]
pub struct LineRow<'a> {
    pub row: Row<'a>,
    /// Code without lines has one row for each function, so that the rows add up to the total.
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

impl<'a> Selection<'a> {
    /// A row for each line: by its own work, or by its total when the rows are those of chosen functions.
    pub fn lines(&self, only: Option<&Spec>) -> Result<Vec<LineRow<'a>>, Error> {
        let mut wanted = self.matching_or_all(only)?;
        if only.is_some() {
            self.add_closures(&mut wanted);
        }
        let tree = self.tree(Grain::Lines);
        let tallies = tree.tally(|node| {
            let step = tree.step(node);
            wanted[step.function as usize].then_some((step.function, step.place))
        });
        let mut rows: Vec<LineRow> = tallies
            .into_iter()
            .map(|tally| {
                let (function, place) = tally.key;
                let (file, line) =
                    if let Place::Line { file, line } = place { (file, line) } else { (None, None) };
                LineRow { row: self.row(function, tally), file: self.file(file), line }
            })
            .collect();
        let usual = if only.is_some() { Extent::Inclusive } else { Extent::Exclusive };
        rows.sort_by_cached_key(|line| self.lead.rank(&line.row.figures, usual));
        Ok(rows)
    }

    /// A row for each line of one file, in order. Functions that share a line share its row, which is named
    /// after the one that was met first.
    pub fn lines_of_file(&self, path: &str) -> Vec<LineRow<'a>> {
        let tree = self.tree(Grain::Lines);
        let is_wanted: Vec<bool> = self.profile.symbols.files.iter().map(|file| file == path).collect();
        let line_of = |node| match tree.step(node).place {
            Place::Line { file: Some(file), line: Some(line) } if is_wanted[file as usize] => {
                Some((file, line))
            }
            _ => None,
        };
        let mut firsts = FxHashMap::default();
        for (node, (file, line)) in tree.nodes().filter_map(|node| Some((node, line_of(node)?))) {
            firsts.entry(line).or_insert((file, tree.step(node).function));
        }
        let tallies = tree.tally(|node| Some(line_of(node)?.1));
        let rows = tallies.into_iter().map(|tally| {
            let (line, (file, function)) = (tally.key, firsts[&tally.key]);
            LineRow { row: self.row(function, tally), file: self.file(Some(file)), line: Some(line) }
        });
        let mut rows: Vec<LineRow> = rows.collect();
        rows.sort_by_key(|row| row.line);
        rows
    }

    /// A closure's lines lie within those of the function that it is written in.
    fn add_closures(&self, wanted: &mut [bool]) {
        let functions = &self.catalog.functions;
        let chosen = functions.iter().filter(|function| wanted[function.id as usize]);
        let paths: FxHashSet<String> = chosen.map(|function| Outline::of(&function.name).path).collect();
        for function in functions {
            wanted[function.id as usize] |=
                function.enclosing.as_ref().is_some_and(|path| paths.contains(path));
        }
    }

    pub(crate) fn file(&self, id: Option<u32>) -> Option<&'a str> {
        id.map(|id| self.profile.symbols.files[id as usize].as_str())
    }
}
