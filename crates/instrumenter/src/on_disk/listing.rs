use std::path::PathBuf;

use vesper_rewriter::{Account, Refusal};

use super::assemblies::{self, Managed};
use super::{DiskError, inputs, rewrite};
use crate::Selection;
use crate::checklist::Checklist;
use crate::dotnet::recorded_selection;
use crate::selection::Rules;

/// The functions of one file, in the order of their addresses.
#[derive(Debug)]
pub struct Listing {
    pub path: PathBuf,
    /// The fates are those that the functions met, not those that they would.
    pub is_instrumented: bool,
    pub account: Account,
    pub functions: Vec<Listed>,
}

#[derive(Debug)]
pub struct Listed {
    pub address: u64,
    pub name: String,
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    Probed,
    Small,
    Excluded,
    /// A phrase that can follow "because".
    Unprobed(String),
}

/// Writes nothing. Each file is rewritten in memory, since some obstacles show only then.
pub fn list(
    files: &[PathBuf],
    selection: &Selection,
    progress: &mut dyn FnMut(&str),
) -> Result<Vec<Listing>, DiskError> {
    let rules = Rules::new(selection);
    let mut checklist = Checklist::new(&rules, &selection.modules);
    let mut listings = Vec::new();
    let (assemblies, inputs) = assemblies::separate(inputs::gather(files, selection, true, &mut checklist)?)?;
    for input in inputs {
        let path = input.path.clone();
        let (is_instrumented, account) = match input.image().ok().filter(Account::is_in) {
            Some(_) if !rules.is_default() => {
                return Err(DiskError::Refused { path, refusal: Refusal::AlreadyInstrumented });
            }
            Some(image) => (true, Account::read(&image).ok_or(DiskError::UnreadableAccount(path.clone()))?),
            None => (false, rewrite(&input, &rules, None, &mut checklist, progress)?.0.account),
        };
        progress(&format!("naming the functions of {}", input.name()));
        let names = input.names().map_err(std::io::Error::other).map_err(DiskError::reading(&input.path))?;
        let functions = functions_of(&account, |address| names.name(address));
        listings.push(Listing { path, is_instrumented, functions, account });
    }
    for managed in assemblies {
        listings.push(list_methods(&managed, &rules, &mut checklist)?);
    }
    checklist.check_rules(&rules)?;
    Ok(listings)
}

/// By the recorded selection, unless the user gives another.
fn list_methods(managed: &Managed, rules: &Rules, checklist: &mut Checklist) -> Result<Listing, DiskError> {
    let Managed { file, assembly } = managed;
    let recorded = if rules.is_default() { recorded_selection(file.resolved_path())? } else { None };
    let account = match &recorded {
        Some(selection) => Rules::new(selection).choose_methods(assembly).account(assembly),
        None => managed.choose(rules, checklist)?,
    };
    let functions = functions_of(&account, |token| assembly.method_name(token as u32).unwrap_or_default());
    Ok(Listing { path: file.path.clone(), is_instrumented: recorded.is_some(), account, functions })
}

fn functions_of(account: &Account, name_at: impl Fn(u64) -> String) -> Vec<Listed> {
    let groups = [
        (&account.probed, Fate::Probed),
        (&account.small_at, Fate::Small),
        (&account.excluded_at, Fate::Excluded),
    ];
    let plain =
        groups.iter().flat_map(|(addresses, fate)| addresses.iter().map(|&address| (address, fate.clone())));
    let unprobed =
        account.unprobed.iter().map(|function| (function.address, Fate::Unprobed(function.reason.clone())));
    let mut functions: Vec<_> = plain
        .chain(unprobed)
        .map(|(address, fate)| Listed { address, name: name_at(address), fate })
        .collect();
    functions.sort_by_key(|function| function.address);
    functions
}
