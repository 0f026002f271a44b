use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail};
use vesper_debuginfod::Downloads;
use vesper_profile::{Module, Opened, Profile, SymbolSource};
use vesper_render::printable;
use vesper_symbols::{ModuleReport, Verdict};

use super::saving::{self, save, spare_other_data};
use crate::messages::{eprintln, println};
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// The profile, which is updated in place unless -o is given
    file: PathBuf,
    /// Also look here for programs, libraries and debug files; can be repeated
    #[arg(long = "symbol-path", value_name = "DIR")]
    symbol_paths: Vec<PathBuf>,
    /// Save the result as this file
    #[arg(short, long, value_name = "FILE", value_parser = saving::path_parser())]
    output: Option<PathBuf>,
}

pub fn run(Arguments { file, symbol_paths, output }: Arguments) -> anyhow::Result<ExitCode> {
    for path in &symbol_paths {
        fs::metadata(path).with_context(|| format!("cannot search {}", path.display()))?;
    }
    let Opened { mut profile, damage } =
        vesper_profile::open(&file).with_context(|| format!("cannot open {}", file.display()))?;
    let copy = output.filter(|output| output.canonicalize().ok() != file.canonicalize().ok());
    copy.as_deref().map_or(Ok(()), spare_other_data)?;
    if let Some(damage) = damage {
        if copy.is_none() {
            bail!(
                "will not overwrite {}: {damage}. Use -o to save its whole part as another file",
                file.display()
            );
        }
        let notice = format!("This is only the first part of a recording. In the original, {damage}.");
        eprintln!("vesper: warning: {}", printable(&notice));
        profile.quality.notices.push(vesper_profile::Notice::warning(notice));
    }

    let progress = Progress::new();
    let reports = improve_and_fetch(&mut profile, symbol_paths, &progress, |module| {
        progress.show(format!("Reading the symbols of {}", printable(&module.name())));
    });
    let improved = reports.iter().any(|report| matches!(report.verdict, Verdict::Improved { .. }));
    let destination = copy.as_ref().or(improved.then_some(&file));
    if let Some(path) = destination {
        progress.show("Saving the profile");
        save(&profile, path).with_context(|| format!("cannot save {}", path.display()))?;
    }
    drop(progress);

    for report in &reports {
        let module = &profile.modules[report.module as usize];
        println!("{}: {}", printable(&module.name()), printable(&outcome(report, module)));
        for notice in &report.notices {
            eprintln!("vesper: warning: {}", printable(&notice.text));
        }
    }
    for notice in profile.quality.notices.iter().filter(|notice| Downloads::gave(notice)) {
        eprintln!("vesper: warning: {}", printable(&notice.text));
    }
    match destination {
        Some(path) => println!("Saved {}.", path.display()),
        None => println!("No better symbols were found, so {} is unchanged.", file.display()),
    }
    Ok(ExitCode::SUCCESS)
}

/// Servers are asked only for what is not found on this machine.
fn improve_and_fetch(
    profile: &mut Profile,
    mut symbol_paths: Vec<PathBuf>,
    progress: &Progress,
    on_module: impl Fn(&Module),
) -> Vec<ModuleReport> {
    let mut reports = vesper_symbols::improve(profile, symbol_paths.clone(), &on_module);
    let Some(cache) = fetch_debug_files(profile, progress) else { return reports };
    symbol_paths.push(cache);
    for (report, later) in reports.iter_mut().zip(vesper_symbols::improve(profile, symbol_paths, &on_module))
    {
        if matches!(later.verdict, Verdict::Improved { .. }) {
            *report = ModuleReport { before: report.before, ..later };
        }
    }
    reports
}

/// The cache, if it now has a debug file that the profile could use. Why a server failed becomes a notice.
pub fn fetch_debug_files(profile: &mut Profile, progress: &Progress) -> Option<PathBuf> {
    let mut downloads = Downloads::from_environment()?;
    profile.modules.iter().for_each(|module| _ = downloads.request(module));
    downloads.wait(|what| {
        progress.show(printable(what));
        true
    });
    profile.quality.notices.retain(|notice| !Downloads::gave(notice));
    profile.quality.notices.extend(downloads.notices());
    downloads.cache().filter(|_| !downloads.fetched().is_empty())
}

pub fn outcome(report: &ModuleReport, module: &Module) -> String {
    let (had, path) = (contents(report.before), module.path().display());
    match report.verdict {
        Verdict::Improved { improved, locations } => {
            format!("improved {improved} of {locations} addresses; now has {}", contents(module.symbols()))
        }
        Verdict::NothingBetter if report.before == SymbolSource::DebugInfo => format!("already has {had}"),
        Verdict::NothingBetter => format!("has {had}; no debug file was found for {}", build(module)),
        Verdict::Gone => format!("has {had}; {path} is gone, and no file was found for {}", build(module)),
        Verdict::Rebuilt => {
            format!("has {had}; {path} has changed, and no file was found for {}", build(module))
        }
        Verdict::NeverRead => {
            format!("has {had}; it could not be read while recording, so its build is unknown")
        }
    }
}

fn contents(source: SymbolSource) -> &'static str {
    match source {
        SymbolSource::None => "no symbols",
        SymbolSource::Exports => "exported names only",
        SymbolSource::SymbolTable => "names but no lines",
        SymbolSource::DebugInfo => "names and lines",
    }
}

fn build(module: &Module) -> String {
    let hex = vesper_profile::hex(&module.build_id);
    if hex.is_empty() {
        "the recorded build, which has no build id".to_owned()
    } else {
        format!("build id {hex}")
    }
}
