use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use vesper_classic::links::{self, Installed};
use vesper_render::printable;

use super::{say, shell_word, warn};

pub fn run(folder: &Path) -> anyhow::Result<ExitCode> {
    let binary = std::env::current_exe().context("cannot find Vesper's own file")?;
    let Installed { links, taken } =
        links::install(folder, &binary).map_err(|error| anyhow!("{}", printable(&error.to_string())))?;
    say(&format!("{} has {links} links to {}.", folder.display(), binary.display()));
    let (path, folder) = (std::env::var_os("PATH").unwrap_or_default(), folder.canonicalize()?);
    if !std::env::split_paths(&path).any(|entry| entry.canonicalize().is_ok_and(|entry| entry == folder)) {
        say(&format!("Next: export PATH={}:\"$PATH\"", shell_word(&folder)));
    }
    if taken.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    warn(None, &format!("other files have these names, and were left alone: {}", taken.join(", ")));
    Ok(ExitCode::from(2))
}
