use std::path::PathBuf;

use vesper_rewriter::{Account, Refusal};

use super::{DiskError, inputs, rewrite};
use crate::Selection;
use crate::checklist::Checklist;
use crate::original::Original;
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
    for input in inputs::gather(files, selection, true, &mut checklist)? {
        let path = input.path.clone();
        let (is_instrumented, account) = match input.image().ok().filter(Account::is_in) {
            Some(_) if !rules.is_default() => {
                return Err(DiskError::Refused { path, refusal: Refusal::AlreadyInstrumented });
            }
            Some(image) => (true, Account::read(&image).ok_or(DiskError::UnreadableAccount(path.clone()))?),
            None => (false, rewrite(&input, &rules, None, &mut checklist, progress)?.0.account),
        };
        progress(&format!("naming the functions of {}", input.name()));
        listings.push(Listing { path, is_instrumented, functions: functions_of(&input, &account)?, account });
    }
    checklist.check_rules(&rules)?;
    Ok(listings)
}

fn functions_of(input: &Original, account: &Account) -> Result<Vec<Listed>, DiskError> {
    let names = input.names().map_err(std::io::Error::other).map_err(DiskError::reading(&input.path))?;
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
        .map(|(address, fate)| Listed { address, name: names.name(address), fate })
        .collect();
    functions.sort_by_key(|function| function.address);
    Ok(functions)
}
