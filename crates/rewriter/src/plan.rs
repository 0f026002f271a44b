use std::path::Path;

use vesper_protocol::api::{Call, Control};

use crate::Account;

/// What to do with a surveyed file.
#[derive(Clone, Copy, Debug)]
pub struct Plan<'a> {
    /// One for each of the survey's functions, in the same order.
    pub choices: &'a [Choice],
    /// Those in a function that gets no probes are left out.
    pub insertions: &'a [Inserted],
    /// A hash of the file and the selection. It picks the module's range of keys.
    pub seed: u64,
    /// Where the file looks for the runtime when the environment names none. It must be absolute.
    pub runtime: Option<&'a Path>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// A function with an obstacle is listed as unprobed instead.
    Probe,
    /// Left out for being small.
    Small,
    /// Left out by name.
    Excluded,
}

/// A call of the control API in one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inserted {
    /// An index among the survey's functions.
    pub function: usize,
    pub position: Position,
    pub control: Control,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Just before the function counts as entered.
    Before,
    /// Just after that.
    Top,
    /// Just before it counts as left.
    Bottom,
    /// Just after that.
    After,
}

impl Plan<'_> {
    /// For each function, its insertions. Where they meet, Suspend comes first and Resume last, so that nothing
    /// is recorded between two that would leave it off. The rest keep their order.
    pub(crate) fn insertions_by_function(&self) -> Vec<Vec<Inserted>> {
        let mut sorted = self.insertions.to_vec();
        sorted.sort_by_key(|inserted| match inserted.control {
            Control::Switch(Call::Suspend, _) => -1,
            Control::Switch(Call::Resume, _) => 1,
            _ => 0,
        });
        let mut lists = vec![Vec::new(); self.choices.len()];
        sorted.into_iter().for_each(|inserted| lists[inserted.function].push(inserted));
        lists
    }
}

#[derive(Clone, Debug)]
pub struct Rewritten {
    /// The whole new file.
    pub bytes: Vec<u8>,
    pub account: Account,
}
