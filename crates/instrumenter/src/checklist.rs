use std::collections::BTreeSet;
use std::path::PathBuf;

use vesper_kernel::rights::Rights;
use vesper_spec::near_names;

use crate::dotnet::named_methods;
use crate::error::{InstrumentError, listed};
use crate::module_name::ModuleNames;
use crate::original::Original;
use crate::selection::{Rule, Rules};

/// Names are suggested from no more modules than this, since each has to be read again.
const MOST_SEARCHED: usize = 16;

/// Which of the user's specs and module names have matched something so far.
pub(crate) struct Checklist {
    matched_rules: Vec<bool>,
    modules: Vec<(String, bool)>,
    searched: Vec<(PathBuf, Rights)>,
    libraries: BTreeSet<String>,
}

impl Checklist {
    pub fn new(rules: &Rules, modules: &[String]) -> Checklist {
        Checklist {
            matched_rules: vec![false; rules.rules.len()],
            modules: modules.iter().map(|name| (name.clone(), false)).collect(),
            searched: Vec::new(),
            libraries: BTreeSet::new(),
        }
    }

    /// Notes, for each rule, whether it matched in this module.
    pub fn tick_rules(&mut self, original: &Original, matched: &[bool]) {
        self.matched_rules.iter_mut().zip(matched).for_each(|(ever, now)| *ever |= now);
        if !self.searched.iter().any(|(path, _)| *path == original.real_path) {
            self.searched.push((original.real_path.clone(), original.rights.clone()));
        }
    }

    /// The `--module` names that this module goes by.
    pub fn tick_modules(&mut self, names: &ModuleNames) -> Vec<String> {
        let matching = self.modules.iter_mut().filter(|(wanted, _)| names.include(wanted));
        let ticked = matching.map(|(wanted, matched)| {
            *matched = true;
            wanted.clone()
        });
        ticked.collect()
    }

    /// Takes in the ticks of another list for the same selection.
    pub fn absorb(&mut self, other: &Checklist) {
        self.matched_rules.iter_mut().zip(&other.matched_rules).for_each(|(ours, theirs)| *ours |= theirs);
        self.modules.iter_mut().zip(&other.modules).for_each(|(ours, theirs)| ours.1 |= theirs.1);
        self.searched.extend(other.searched.iter().cloned());
        self.libraries.extend(other.libraries.iter().cloned());
    }

    pub fn note_library(&mut self, names: &ModuleNames) {
        self.libraries.insert(names.usual().to_owned());
    }

    pub fn check_modules(&self) -> Result<(), InstrumentError> {
        let Some((name, _)) = self.modules.iter().find(|(_, matched)| !matched) else { return Ok(()) };
        let libraries = likest_first(name, &self.libraries);
        Err(InstrumentError::NoModule { name: name.clone(), libraries })
    }

    pub fn check_rules(&self, rules: &Rules) -> Result<(), InstrumentError> {
        self.unmatched(rules).next().map_or(Ok(()), Err)
    }

    /// Where no module was searched, the fault is not the spec's.
    pub fn unmatched(&self, rules: &Rules) -> impl Iterator<Item = InstrumentError> {
        let ticks = rules.rules.iter().zip(&self.matched_rules);
        ticks
            .filter(|(_, matched)| !**matched && !self.searched.is_empty())
            .map(|(rule, _)| self.no_function(rule))
    }

    fn no_function(&self, rule: &Rule) -> InstrumentError {
        let (mut functions, mut is_import) = (Vec::new(), false);
        for (path, rights) in self.searched.iter().rev().take(MOST_SEARCHED) {
            let Ok(file) = rights.lend(|| Original::open(path)) else { continue };
            if file.is_assembly()
                && let Ok(assembly) = file.assembly()
            {
                functions.extend(named_methods(&assembly).map(|(_, name)| name));
            }
            let Ok(names) = rights.lend(|| file.names()) else { continue };
            functions.extend(rights.lend(|| names.all()));
            is_import |= names.imports().iter().any(|name| rule.spec.matches(name));
        }
        let spec = rule.spec.to_string();
        let searched = self
            .searched
            .iter()
            .map(|(path, _)| path.file_name().unwrap_or_default().to_string_lossy().into());
        let mut searched = listed(&searched.collect::<Vec<_>>());
        if functions.is_empty() {
            searched += ", whose symbols were stripped";
        }
        let near = near_names(&spec, functions.iter().map(String::as_str));
        InstrumentError::NoFunction { flag: rule.flag(), spec, searched, near, is_import }
    }
}

pub(crate) fn likest_first(wanted: &str, names: &BTreeSet<String>) -> Vec<String> {
    let mut names: Vec<String> = names.iter().cloned().collect();
    let likeness = |name: &str| strsim::jaro_winkler(wanted, name);
    names.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
    names
}
