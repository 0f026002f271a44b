//! Finding, packing and clearing a profile's symbols.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use vesper_classic::report::{self, Request};
use vesper_profile::{Opened, Profile};
use vesper_render::printable;
use vesper_symbols::{ModuleReport, Verdict};

use crate::commands::classic::{say, warn};
use crate::commands::saving;
use crate::commands::symbolize::outcome;
use crate::progress::Progress;

/// Gives `opened` the best symbols to be found. The file changes only if the request packs or clears.
pub fn apply(request: &Request, opened: &mut Opened) -> anyhow::Result<()> {
    let needs_names = !request.summaries.is_empty() || request.saves_analysis;
    if !(needs_names || request.shows_search || request.packs || request.clears) {
        return Ok(());
    }
    let folders = folders(request)?;
    // Clearing in order to pack again is packing.
    let cleared = (request.clears && !request.packs)
        .then(|| cleared(request, &opened.profile, &folders))
        .transpose()?;

    let reports = improve(&mut opened.profile, &folders);
    let is_improved = |report: &ModuleReport| matches!(report.verdict, Verdict::Improved { .. });
    for report in &reports {
        let module = &opened.profile.modules[report.module as usize];
        if request.shows_search || request.packs || (needs_names && is_improved(report)) {
            say(&format!("{}: {}", module.name(), outcome(report, module)));
        }
        for attempt in report.attempts.iter().filter(|_| request.shows_search) {
            say(&format!("  {}: {}", attempt.path.display(), attempt.outcome));
        }
        // The summaries come with the profile's notices, and those of an improved module are among them.
        let is_told_later = !request.summaries.is_empty()
            && report.notices.iter().all(|notice| opened.profile.quality.notices.contains(notice));
        report.notices.iter().filter(|_| !is_told_later).for_each(|notice| warn(None, &notice.text));
    }

    let file = request.file.display();
    if let Some(cleared) = cleared {
        save(&cleared, opened, &request.file)?;
        say(&format!("Cleared the function names and lines of {file}. /PackSymbols puts them back."));
    } else if request.packs && reports.iter().any(is_improved) {
        save(&opened.profile, opened, &request.file)?;
        say(&format!("Packed better symbols into {file}."));
    } else if request.packs {
        say(&format!("{file} carries its symbols already, and no better ones were found."));
    }
    if request.clears && request.packs {
        say("Nothing had to be cleared first: packing replaces symbols wherever it finds better ones.");
    }
    Ok(())
}

/// Besides those where the modules were when they ran.
fn folders(request: &Request) -> anyhow::Result<Vec<PathBuf>> {
    for path in &request.symbol_paths {
        fs::metadata(path).with_context(|| format!("cannot search {}", path.display()))?;
    }
    let variable = std::env::var_os("_NT_SYMBOL_PATH").unwrap_or_default();
    let (from_variable, servers) = report::symbol_folders(&variable);
    if !servers.is_empty() {
        warn(
            None,
            &format!(
                "symbol servers are not used, so _NT_SYMBOL_PATH is searched without {}",
                servers.join(";")
            ),
        );
    }
    let beside = request.file.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    Ok([&request.symbol_paths[..], &from_variable, &[beside.to_owned()]].concat())
}

fn improve(profile: &mut Profile, folders: &[PathBuf]) -> Vec<ModuleReport> {
    let progress = Progress::new();
    vesper_symbols::improve(profile, folders.to_vec(), |module| {
        progress.show(format!("Reading the symbols of {}", printable(&module.name())));
    })
}

/// The profile may hold the last copy of a build's names, and no command should destroy that.
fn cleared(request: &Request, profile: &Profile, folders: &[PathBuf]) -> anyhow::Result<Profile> {
    let cleared = report::without_names(profile);
    let mut restored = cleared.clone();
    improve(&mut restored, folders);
    if let Some(module) = report::lost_names(profile, &restored) {
        bail!(
            "/ClearPackedSymbols is refused: the symbols of {} are nowhere to be found but in {}, and would be lost. \
             Name their folder with /SymbolPath. /PackSymbols needs no clearing first",
            module.name(),
            request.file.display()
        );
    }
    Ok(cleared)
}

fn save(profile: &Profile, original: &Opened, file: &Path) -> anyhow::Result<()> {
    if let Some(damage) = &original.damage {
        bail!(
            "will not overwrite {}: {damage}. `vesper symbolize -o` saves its whole part as another file",
            file.display()
        );
    }
    saving::save(profile, file).with_context(|| format!("cannot save {}", file.display()))
}
