use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use vesper_assembly::Assembly;
use vesper_kernel::rights::Rights;
use vesper_profile::Notice;
use vesper_rewriter::{Account, Choice};
use vesper_symbols::{is_framework, is_nuget_package};

use super::recorded_selection;
use crate::Selection;
use crate::checklist::Checklist;
use crate::module_name::ModuleNames;
use crate::original::Original;
use crate::selection::Rules;

/// Decides, for one recording, which methods of each assembly get probes.
pub struct Chooser {
    rules: Rules,
    pub(crate) checklist: Checklist,
    /// `None` until it has seen an assembly.
    pub(crate) has_chosen_any: Option<bool>,
    pub(crate) notices: Vec<Notice>,
}

pub struct Chosen {
    /// The rising tokens of the methods that get hooks.
    pub methods: Vec<u32>,
    pub account: Account,
}

impl Chooser {
    pub fn new(selection: &Selection) -> Chooser {
        let rules = Rules::new(selection);
        let checklist = Checklist::new(&rules, &selection.modules);
        Chooser { rules, checklist, has_chosen_any: None, notices: Vec::new() }
    }

    /// `None` for one of the framework's or of a package, unless the user has named it. The recording's own
    /// selection comes before one that lies beside the file.
    pub fn choose(
        &mut self,
        file: File,
        path: &Path,
        assembly: &Assembly,
        rights: &Rights,
    ) -> Option<Chosen> {
        self.has_chosen_any.get_or_insert(false);
        let mut original = Original::new(file, path, rights).ok()?;
        if original.metadata.nlink() == 0 {
            original.real_path = path.to_owned();
        }
        let names = ModuleNames::of(&original);
        self.checklist.note_library(&names);
        let is_named = !self.checklist.tick_modules(&names).is_empty();
        let recorded = recorded_selection(original.resolved_path()).unwrap_or_else(|error| {
            self.notices.push(Notice::warning(format!("A selection was passed over: {error}.")));
            None
        });
        if !is_named && recorded.is_none() && (is_framework(path, assembly) || is_nuget_package(path)) {
            return None;
        }
        let chosen = match recorded.filter(|_| self.rules.is_default()) {
            Some(selection) => Rules::new(&selection).choose_methods(assembly),
            None => {
                let chosen = self.rules.choose_methods(assembly);
                self.checklist.tick_rules(&original, &chosen.matched);
                chosen
            }
        };
        let probed = chosen.choices.iter().filter(|(_, choice)| *choice == Choice::Probe);
        let methods: Vec<u32> = probed.map(|&(method, _)| method).collect();
        self.has_chosen_any = self.has_chosen_any.max(Some(!methods.is_empty()));
        Some(Chosen { methods, account: chosen.account(assembly) })
    }
}
