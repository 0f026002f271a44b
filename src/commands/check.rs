//! `vesper check`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, bail};
use clap::ValueEnum;
use vesper_analysis::{Standing, Verdict};
use vesper_project::{FILE_NAME, Project};
use vesper_render::printable;

use super::diff::{open_all, recordings};
use super::record;
use super::report::Output;
use super::session::shortened;

#[derive(clap::Args)]
#[command(after_help = "Exits with 0 if no budget is broken, 1 if one is, and 2 if one could not be judged.")]
pub struct Arguments {
    /// The profiles to judge. Those of one command and method are taken as its runs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// What max_increase is measured from; takes several files, and can be repeated
    #[arg(long, value_name = "FILE", num_args = 1..)]
    baseline: Vec<PathBuf>,
    /// The form of the result
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Write the result to this file. Standard output then has the text
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also write Markdown for a pull request to this file
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Also write JUnit XML to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Junit,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    check(arguments).map_err(|error| anyhow!("{}", printable(&format!("{error:#}"))))
}

fn check(
    Arguments { mut files, mut baseline, format, output, markdown, junit }: Arguments,
) -> anyhow::Result<ExitCode> {
    let project = Project::find(&std::env::current_dir()?, &record::Arguments::as_keys())?;
    let example = "a [[budget]], such as function = \"lookup\", metric = \"calls\" and max_increase = \"5%\"";
    let source = shortened(project.path()).display().to_string();
    if !project.exists() {
        bail!("there is no {FILE_NAME} in this folder or above it. Make one with {example}");
    } else if project.budgets.is_empty() {
        bail!("{source} has no budget, so there is nothing to check. Add {example}");
    }
    [&mut files, &mut baseline].into_iter().for_each(drop_repeats);
    // As with `check *.vsp --baseline old.vsp`. It would count as a new run, and hide a rise.
    if let Some(file) = files.iter().find(|file| baseline.iter().any(|old| place(old) == place(file))) {
        bail!(
            "{} is named both as a profile to judge and as a baseline. Name it as only one",
            file.display()
        );
    }
    let output = output.filter(|path| path != "-");
    let mut results: Vec<PathBuf> = [&output, &markdown, &junit].into_iter().flatten().cloned().collect();
    let wanted = results.len();
    drop_repeats(&mut results);
    if results.len() < wanted {
        bail!("two results would go to one file. Give each of -o, --markdown and --junit its own");
    }
    let (opened, opened_baseline) = (open_all(&files)?, open_all(&baseline)?);
    let (new, base) = (recordings(&files, &opened), recordings(&baseline, &opened_baseline));
    let verdicts = vesper_analysis::check(&project.budgets, &new, &base);

    for remark in vesper_render::check_remarks(&verdicts, &source) {
        _ = writeln!(io::stderr(), "{remark}");
    }
    let inputs = [files, baseline, vec![project.path().to_owned()]].concat();
    write(&verdicts, &source, if output.is_some() { Format::Text } else { format }, None, &inputs)?;
    for (format, path) in [(format, output), (Format::Markdown, markdown), (Format::Junit, junit)] {
        path.map(|path| write(&verdicts, &source, format, Some(&path), &inputs)).transpose()?;
    }
    let has = |standing| verdicts.iter().any(|verdict| verdict.standing() == standing);
    Ok(ExitCode::from(if has(None) { 2 } else { u8::from(has(Some(Standing::Broken))) }))
}

/// One file named twice would pass for two runs with no noise.
fn drop_repeats(files: &mut Vec<PathBuf>) {
    let mut seen = std::collections::HashSet::new();
    files.retain(|file| seen.insert(place(file)));
}

fn place(file: &Path) -> PathBuf {
    file.canonicalize().or_else(|_| std::path::absolute(file)).unwrap_or_else(|_| file.to_owned())
}

fn write(
    verdicts: &[Verdict],
    source: &str,
    format: Format,
    path: Option<&Path>,
    inputs: &[PathBuf],
) -> anyhow::Result<()> {
    let mut output = Output::sparing(path, inputs)?;
    let written = match format {
        Format::Text => output.write_all(vesper_render::check_text(verdicts, source).as_bytes()),
        Format::Json => vesper_render::write_check_json(verdicts, &mut output),
        Format::Markdown => output.write_all(vesper_render::check_markdown(verdicts).as_bytes()),
        Format::Junit => vesper_render::write_junit(verdicts, source, &mut output),
    };
    output.finish(written)
}
