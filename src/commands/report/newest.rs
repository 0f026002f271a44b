//! The profiles that `report` and `diff` open when none is named.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

pub fn oldest_first() -> anyhow::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(".").context("cannot look for a profile in this folder")?;
    let names = entries.flatten().map(|entry| PathBuf::from(entry.file_name()));
    let profiles = names
        .filter(|name| name.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("vsp")))
        .filter_map(|name| {
            let modified = name.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok()?;
            // Among files of one moment, `a-10.vsp` comes after `a-9.vsp`.
            Some((modified, name.as_os_str().len(), name))
        });
    Ok(profiles.collect::<BTreeSet<_>>().into_iter().map(|(_, _, name)| name).collect())
}

pub fn newest_profile() -> anyhow::Result<PathBuf> {
    oldest_first()?.pop().context(
        "there is no .vsp file in this folder. Name a profile, or make one with `vesper record -- PROGRAM`.",
    )
}

pub fn is_newest(file: &Path) -> bool {
    let newest = newest_profile().ok().and_then(|newest| newest.canonicalize().ok());
    newest.is_some() && newest == file.canonicalize().ok()
}
