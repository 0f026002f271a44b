use std::path::PathBuf;

use crate::Sources;

/// What a view is shown with, besides the report itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The most rows of a flat view to show. Trees and the summary come limited already.
    pub limit: Option<usize>,
    /// The rows are those of functions that the user chose.
    pub chosen_functions: bool,
    pub sources: Sources,
    /// Paths beneath this folder are shown relative to it.
    pub folder: Option<PathBuf>,
    pub invocation: Invocation,
    /// The profile has just been recorded.
    pub saved: Option<Saved>,
}

impl Options {
    pub(crate) fn limited<'r, R>(&self, rows: &'r [R]) -> &'r [R] {
        &rows[..rows.len().min(self.limit.unwrap_or(usize::MAX))]
    }
}

/// What a suggested command needs so that it looks at the same samples.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub file: PathBuf,
    /// `vesper report` would open it without being told.
    pub is_newest: bool,
    /// Flags and their values.
    pub filters: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Saved {
    /// `None` for a pipe or a device.
    pub bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    pub width: usize,
    pub colour: bool,
}
