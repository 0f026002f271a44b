//! A .NET assembly gets its probes as it runs, so all that is written is which methods to probe.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use vesper_assembly::Assembly;
use vesper_kernel::inode::Inode;
use vesper_rewriter::Account;

use super::destination::draft_beside;
use super::{DiskError, Instrumented};
use crate::Selection;
use crate::checklist::Checklist;
use crate::dotnet::{selection_path, selection_text};
use crate::install::fill;
use crate::original::Original;
use crate::selection::Rules;

pub(super) struct Managed {
    pub file: Original,
    pub assembly: Assembly,
}

/// Whole files, each under a temporary name beside the one that it will get.
pub(super) struct Drafts {
    outcome: Instrumented,
    files: Vec<(NamedTempFile, PathBuf)>,
}

/// The assemblies, and the other files.
pub(super) fn separate(inputs: Vec<Original>) -> Result<(Vec<Managed>, Vec<Original>), DiskError> {
    let (managed, native): (Vec<_>, _) = inputs.into_iter().partition(Original::is_assembly);
    let read = |file: Original| {
        Ok(Managed { assembly: file.assembly().map_err(DiskError::reading(&file.path))?, file })
    };
    Ok((managed.into_iter().map(read).collect::<Result<_, DiskError>>()?, native))
}

/// For the launcher that the SDK puts beside a program, whose own code is of no interest.
pub(super) fn launcher_warning(input: &Original) -> Option<String> {
    let assembly =
        Original::open(&input.path.with_added_extension("dll")).ok().filter(Original::is_assembly)?;
    Some(format!(
        "{} only starts .NET. To choose among the program's methods, name {} instead.",
        input.path.display(),
        assembly.path.display()
    ))
}

impl Managed {
    pub fn choose(&self, rules: &Rules, checklist: &mut Checklist) -> Result<Account, DiskError> {
        if rules.has_insertions() {
            return Err(DiskError::InsertionInAssembly(self.file.path.clone()));
        }
        let chosen = rules.choose_methods(&self.assembly);
        checklist.tick_rules(&self.file, &chosen.matched);
        Ok(chosen.account(&self.assembly))
    }

    pub fn draft(
        &self,
        account: Account,
        selection: &Selection,
        folder: Option<&Path>,
    ) -> Result<Drafts, DiskError> {
        let original = self.file.resolved_path();
        let mut outcome = Instrumented {
            path: original.to_owned(),
            account: None,
            backup: None,
            selection_file: None,
            is_program: original.with_extension("runtimeconfig.json").exists(),
            warnings: Vec::new(),
        };
        let mut files = Vec::new();
        if account.probed.is_empty() {
            return Ok(Drafts { outcome, files });
        }
        let mut add = |path: PathBuf, bytes: &[u8]| -> Result<(), DiskError> {
            let write = |file: NamedTempFile| {
                fill(file.as_file(), bytes, self.file.metadata.mode() & 0o666).map(|()| file)
            };
            files.push((draft_beside(&path).and_then(write).map_err(DiskError::writing(&path))?, path));
            Ok(())
        };
        if let Some(folder) = folder {
            outcome.path = self.copy_in(folder)?;
            add(outcome.path.clone(), self.assembly.bytes())?;
            // With these the copy has lines, and can be run where it is.
            for extension in ["pdb", "runtimeconfig.json"] {
                let (from, to) = (original.with_extension(extension), outcome.path.with_extension(extension));
                if from.is_file() && (!to.exists() || selection_path(&outcome.path).exists()) {
                    add(to, &fs::read(&from).map_err(DiskError::reading(&from))?)?;
                }
            }
        }
        add(selection_path(&outcome.path), selection_text(selection).as_bytes())?;
        (outcome.account, outcome.selection_file) = (Some(account), Some(selection_path(&outcome.path)));
        Ok(Drafts { outcome, files })
    }

    /// Where the unchanged copy goes. It may replace only an earlier result, or the same bytes.
    fn copy_in(&self, folder: &Path) -> Result<PathBuf, DiskError> {
        let path = folder.join(self.file.path.file_name().unwrap_or_default());
        let is_same = || path.is_file() && fs::read(&path).is_ok_and(|bytes| bytes == self.assembly.bytes());
        if Inode::at(&path) == Some(self.file.stamp().inode) {
            Err(DiskError::OutputIsInput(path))
        } else if path.symlink_metadata().is_ok() && !selection_path(&path).exists() && !is_same() {
            Err(DiskError::OutputIsForeign(path))
        } else {
            Ok(path)
        }
    }
}

impl Drafts {
    pub fn path(&self) -> &Path {
        &self.outcome.path
    }

    pub fn commit(self) -> Result<Instrumented, DiskError> {
        for (file, path) in self.files {
            file.persist(&path).map_err(io::Error::from).map_err(DiskError::writing(&path))?;
        }
        Ok(self.outcome)
    }
}
