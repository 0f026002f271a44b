//! The search for an assembly and its Portable PDB.

use std::path::PathBuf;

use vesper_assembly::{Assembly, Pdb};

use super::{Search, read_file};
use crate::problem::Problem;

impl Search<'_> {
    /// The module's own file, if the build that was recorded is still to be found.
    pub fn assembly(&self) -> Option<Assembly> {
        self.own_places().find_map(|path| {
            let (assembly, outcome) =
                match read_file(&path).ok().and_then(|bytes| Assembly::parse(bytes).ok()) {
                    None => (None, "unreadable"),
                    Some(assembly) if assembly.mvid() != *self.module.build_id => (None, "another build"),
                    Some(assembly) => (Some(assembly), "the module's own file"),
                };
            self.paths.note(&path, outcome);
            assembly
        })
    }

    pub fn pdb(&self, assembly: &Assembly, problems: &mut Vec<Problem>) -> Option<Pdb> {
        let reference = assembly.pdb_reference();
        let beside = self.module.path().with_extension("pdb");
        let mut places = vec![beside.clone()];
        if let Some(reference) = &reference {
            places.push(beside.with_file_name(reference.file_name()));
            places.extend(Some(PathBuf::from(reference.path)).filter(|path| path.is_absolute()));
        }
        places.dedup();
        let named =
            places.iter().filter_map(|place| place.file_name()).flat_map(|name| self.paths.joined(name));
        let candidates = places.iter().flat_map(|place| self.in_target(place.clone())).chain(named);

        let mut refusal = None;
        for path in candidates.chain(self.paths.joined(&beside)) {
            let Ok(bytes) = read_file(&path) else {
                self.paths.note(&path, "unreadable");
                continue;
            };
            let (outcome, problem) = match Pdb::parse(bytes) {
                Ok(pdb) if reference.as_ref().is_some_and(|reference| reference.id == pdb.id()) => {
                    self.paths.note(&path, "symbols of this build");
                    return Some(pdb);
                }
                Ok(_) => ("another build", Problem::StaleDebugFile(path.clone())),
                Err(error) => ("unreadable", Problem::UnreadablePdb(path.clone(), error)),
            };
            self.paths.note(&path, outcome);
            refusal = refusal.or(Some(problem));
        }
        problems.extend(refusal);
        None
    }
}
