use std::path::PathBuf;

use vesper_profile::SymbolSource;
use vesper_rewriter::{Refusal, Survey};

use super::{DiskError, assemblies, inputs};
use crate::checklist::Checklist;
use crate::selection::Rules;
use crate::{InstrumentError, Selection};

#[derive(Debug)]
pub struct Lookup {
    /// One for each spec that matches nothing. Instrumenting would stop at the first.
    pub unmatched: Vec<InstrumentError>,
    /// The files whose functions have no names, unless they are exported.
    pub stripped: Vec<PathBuf>,
}

/// Holds a selection's names against the files, and rewrites nothing.
pub fn look_up(files: &[PathBuf], selection: &Selection) -> Result<Lookup, DiskError> {
    let rules = Rules::new(selection);
    let mut checklist = Checklist::new(&rules, &selection.modules);
    let mut stripped = Vec::new();
    let (assemblies, inputs) = assemblies::separate(inputs::gather(files, selection, true, &mut checklist)?)?;
    for managed in assemblies {
        managed.choose(&rules, &mut checklist)?;
    }
    for input in inputs {
        let bytes = input.read().map_err(DiskError::reading(&input.path))?;
        let refused = |refusal| DiskError::Refused { path: input.path.clone(), refusal };
        if let Some(refusal) = Refusal::of(&bytes) {
            return Err(refused(refusal));
        }
        let names = input.names().map_err(std::io::Error::other).map_err(DiskError::reading(&input.path))?;
        if rules.need_names() {
            let survey = Survey::of(&bytes).map_err(refused)?;
            checklist.tick_rules(&input, &rules.choose(survey.functions(), Some(&names)).matched);
        }
        if matches!(names.source(), SymbolSource::None | SymbolSource::Exports) {
            stripped.push(input.path);
        }
    }
    Ok(Lookup { unmatched: checklist.unmatched(&rules).collect(), stripped })
}
