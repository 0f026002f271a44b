use vesper_spec::Spec;

use crate::{Error, Extent, Row, Selection};

impl<'a> Selection<'a> {
    /// A row for each function, by its own work.
    pub fn functions(&self, only: Option<&Spec>) -> Result<Vec<Row<'a>>, Error> {
        let wanted = self.matching_or_all(only)?;
        let mut rows = self.all_functions();
        rows.retain(|row| wanted[row.function.id as usize]);
        Ok(rows)
    }

    pub(crate) fn all_functions(&self) -> Vec<Row<'a>> {
        let tree = self.function_tree();
        let tallies = tree.tally(|node| Some(tree.step(node).function));
        let mut rows: Vec<Row> = tallies.into_iter().map(|tally| self.row(tally.key, tally)).collect();
        rows.sort_by_key(|row| self.lead.rank(&row.figures, Extent::Exclusive));
        rows
    }
}
