//! Where a profile may be saved.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::bail;
use clap::builder::{PathBufValueParser, TypedValueParser};
use vesper_profile::{Profile, Replacement};

/// Other commands take `-` for standard output, so nobody means a file of that name.
pub fn path_parser() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| match path == Path::new("-") {
        true => Err("a profile does not go to standard output. Name a file"),
        false => Ok(path),
    })
}

pub fn spare_other_data(output: &Path) -> anyhow::Result<()> {
    if vesper_profile::holds_other_data(output) {
        bail!("{} is not a profile, so it is not overwritten. Name another file with -o.", output.display());
    }
    Ok(())
}

pub fn holds_profile(path: &Path) -> bool {
    path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0)
        && vesper_profile::looks_like_profile(path)
}

/// A rename would get past a file that was made read-only.
pub fn check_writable(path: &Path) -> io::Result<()> {
    if path.is_file() { File::options().append(true).open(path).map(drop) } else { Ok(()) }
}

pub fn save(profile: &Profile, path: &Path) -> io::Result<()> {
    check_writable(path)?;
    let mut new = Replacement::of(path)?;
    vesper_profile::write(profile, &mut new)?;
    new.sync_and_commit()
}
