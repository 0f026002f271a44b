use std::borrow::Cow;

use vesper_profile::Module;

use crate::{Extent, Figures, Selection};

#[derive(Clone, Debug, PartialEq)]
pub struct ModuleRow<'a> {
    pub name: Cow<'a, str>,
    /// `None` for a marker, which has a row so that the rows add up to the total.
    pub module: Option<&'a Module>,
    pub figures: Figures,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Module(u32),
    Marker { function: u32 },
}

impl<'a> Selection<'a> {
    /// A row for each module, by its own work.
    pub fn modules(&self) -> Vec<ModuleRow<'a>> {
        let tree = self.function_tree();
        let tallies = tree.tally(|node| {
            let function = self.function(tree.step(node));
            Some(
                function
                    .module
                    .map_or(Key::Marker { function: function.id }, |module| Key::Module(module.id)),
            )
        });
        let mut rows: Vec<ModuleRow> = tallies
            .into_iter()
            .map(|tally| match tally.key {
                Key::Module(id) => {
                    let module = &self.profile.modules[id as usize];
                    ModuleRow { name: module.name(), module: Some(module), figures: tally.figures }
                }
                Key::Marker { function } => {
                    let name = self.catalog.functions[function as usize].name.clone();
                    ModuleRow { name, module: None, figures: tally.figures }
                }
            })
            .collect();
        rows.sort_by_key(|row| self.lead.rank(&row.figures, Extent::Exclusive));
        rows
    }
}
