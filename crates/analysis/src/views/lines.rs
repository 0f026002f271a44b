use rustc_hash::FxHashSet;
use vesper_spec::{Outline, Spec};

use crate::tree::{Grain, Place, Tree};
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
        let tree = Tree::grow(self, Grain::Lines);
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
        rows.sort_by_key(|line| self.lead.rank(&line.row.figures, usual));
        Ok(rows)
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
