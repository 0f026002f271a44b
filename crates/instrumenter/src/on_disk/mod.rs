//! `vesper instrument`: files that are rewritten where the user can see them.
//!
//! Each operation checks all of its files before it changes any.

mod assemblies;
mod attributes;
mod claim;
mod destination;
mod error;
mod inputs;
mod insertions;
mod listing;
mod lookup;
mod runtime;
mod undo;

use std::path::{Path, PathBuf};

pub use vesper_rewriter::Account;
use vesper_rewriter::{Choice, Plan, Rewritten, Survey};

use self::assemblies::Drafts;
use self::destination::Destination;
pub use self::error::DiskError;
pub use self::listing::{Fate, Listed, Listing, list};
pub use self::lookup::{Lookup, look_up};
pub use self::runtime::install_lastingly;
pub use self::undo::undo;
use crate::Selection;
use crate::checklist::Checklist;
use crate::digest::content_digest;
use crate::original::Original;
use crate::selection::Rules;

/// How the warning about an owner or an attribute that could not be kept begins.
pub const LOST_ATTRIBUTES: &str = "You may not give";

/// What [`instrument`] did with one file.
#[derive(Debug)]
pub struct Instrumented {
    /// The new file or, where nothing was selected, the one that was left alone.
    pub path: PathBuf,
    /// `None` where nothing was selected.
    pub account: Option<Account>,
    pub backup: Option<PathBuf>,
    /// For a .NET assembly, which stays as it is, the file that says which of its methods get probes.
    pub selection_file: Option<PathBuf>,
    pub is_program: bool,
    /// Whole sentences.
    pub warnings: Vec<String>,
}

/// Rewrites each file in place, or into `output_folder`. `done` hears of each as soon as it has changed.
pub fn instrument(
    files: &[PathBuf],
    output_folder: Option<&Path>,
    selection: &Selection,
    progress: &mut dyn FnMut(&str),
    done: &mut dyn FnMut(Instrumented),
) -> Result<(), DiskError> {
    let rules = Rules::new(selection);
    let mut checklist = Checklist::new(&rules, &selection.modules);
    let inputs = inputs::gather(files, selection, output_folder.is_some(), &mut checklist)?;
    let (assemblies, inputs) = assemblies::separate(inputs)?;
    let accounts = assemblies.iter().map(|managed| managed.choose(&rules, &mut checklist));
    let accounts = accounts.collect::<Result<Vec<_>, _>>()?;
    let destinations = Destination::for_all(&inputs, output_folder)?;
    let (runtime, mut runtime_warning) = runtime::install_lastingly();
    let (mut rewritten, mut warnings) = (Vec::new(), Vec::new());
    for input in &inputs {
        let (result, doubts) = rewrite(input, &rules, runtime.as_deref(), &mut checklist, progress)?;
        warnings.push(Vec::from_iter(doubts.into_iter().chain(assemblies::launcher_warning(input))));
        rewritten.push(Some(result).filter(|result| !result.account.probed.is_empty()));
    }
    checklist.check_rules(&rules)?;
    if rewritten.iter().all(Option::is_none) && accounts.iter().all(|account| account.probed.is_empty()) {
        return Err(DiskError::NothingSelected);
    }

    let mut selections: Vec<Drafts> = Vec::new();
    for (managed, account) in assemblies.iter().zip(accounts) {
        let drafts = managed.draft(account, selection, output_folder)?;
        if selections.iter().any(|earlier| earlier.path() == drafts.path()) {
            return Err(DiskError::OutputClash(drafts.path().to_owned()));
        }
        selections.push(drafts);
    }
    let mut drafts = Vec::new();
    for ((input, destination), rewritten) in inputs.iter().zip(&destinations).zip(rewritten) {
        progress(&format!("writing {}", input.name()));
        let write =
            |Rewritten { bytes, account }| destination.draft(input, &bytes).map(|draft| (draft, account));
        drafts.push(rewritten.map(write).transpose()?);
    }
    for (((input, destination), draft), warnings) in
        inputs.iter().zip(&destinations).zip(drafts).zip(warnings)
    {
        let is_program = input.image().is_ok_and(|image| image.interpreter().is_some());
        let mut outcome = Instrumented {
            path: input.path.clone(),
            account: None,
            backup: None,
            selection_file: None,
            is_program,
            warnings,
        };
        if let Some((draft, account)) = draft {
            outcome.warnings.extend(destination.commit(input, draft)?);
            outcome.warnings.extend(runtime_warning.take());
            (outcome.path, outcome.backup) = (destination.path().to_owned(), destination.backup());
            outcome.account = Some(account);
        }
        done(outcome);
    }
    selections.into_iter().try_for_each(|drafts| drafts.commit().map(&mut *done))
}

/// Also gives warnings. The seed is the digest of the original, by which [`undo`] knows it again.
fn rewrite(
    input: &Original,
    rules: &Rules,
    runtime: Option<&Path>,
    checklist: &mut Checklist,
    progress: &mut dyn FnMut(&str),
) -> Result<(Rewritten, Vec<String>), DiskError> {
    progress(&format!("finding the functions of {}", input.name()));
    let bytes = input.read().map_err(DiskError::reading(&input.path))?;
    let refused = |refusal| DiskError::Refused { path: input.path.clone(), refusal };
    let survey = Survey::of(&bytes).map_err(refused)?;
    let names = rules.need_names().then(|| input.names()).transpose();
    let names = names.map_err(|error| DiskError::reading(&input.path)(std::io::Error::other(error)))?;
    let chosen = rules.choose(survey.functions(), names.as_ref());
    checklist.tick_rules(input, &chosen.matched);
    let warnings =
        names.map(|names| insertions::check(input, &survey, &names, &chosen.insertions)).transpose()?;
    let count = chosen.choices.iter().filter(|&&choice| choice == Choice::Probe).count();
    progress(&format!("instrumenting {count} functions of {}", input.name()));
    let plan = Plan {
        choices: &chosen.choices,
        insertions: &chosen.insertions,
        seed: content_digest(&bytes),
        runtime,
    };
    Ok((survey.rewrite(&plan).map_err(refused)?, warnings.unwrap_or_default()))
}

fn backup_of(path: &Path) -> PathBuf {
    let mut backup = path.as_os_str().to_owned();
    backup.push(".orig");
    backup.into()
}
