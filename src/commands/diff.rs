//! `vesper diff`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, bail};
use clap::ValueEnum;
use vesper_analysis::{Comparison, DiffOptions, DiffView, Recording};
use vesper_profile::Opened;
use vesper_render::printable;
use vesper_spec::Spec;

use super::report::{Filters, Output, newest, warn};

const USUAL_ROWS: usize = 15;

#[derive(clap::Args)]
pub struct Arguments {
    /// The baseline [default: the second newest .vsp file in this folder]
    #[arg(requires = "new")]
    base: Option<PathBuf>,
    /// The profile to hold against it [default: the newest]
    new: Option<PathBuf>,
    /// What a row stands for
    #[arg(long, visible_alias = "by", value_enum, default_value_t = ViewName::Functions)]
    view: ViewName,
    /// JSON and CSV hold every row, unless --limit is given
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The field to compare, such as calls or inclusive_samples [default: own samples or time]
    #[arg(long, value_name = "FIELD")]
    metric: Option<String>,
    /// Rank and judge rows by their share of the run, as for runs of different length
    #[arg(long)]
    shares: bool,
    /// Only these functions, such as `lookup` or `Shop::*`
    #[arg(long, value_name = "SPEC")]
    function: Option<Spec>,
    /// Show at most this many rows; 0 shows all
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, ValueEnum)]
enum ViewName {
    /// Each function
    #[value(alias = "function")]
    Functions,
    /// The program and each library
    #[value(alias = "module")]
    Modules,
    /// Each source line
    #[value(alias = "line")]
    Lines,
    /// Each call path
    #[value(aliases = ["path", "paths", "call-path"])]
    CallTree,
    /// Each type, or size for native code, in memory profiles
    Allocations,
    /// Each lock, in profiles of contention
    Resources,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Csv,
    #[value(alias = "md")]
    Markdown,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    // An error can quote names from the profiles.
    diff(arguments).map_err(|error| anyhow!("{}", printable(&format!("{error:#}"))))?;
    Ok(ExitCode::SUCCESS)
}

fn diff(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { base, new, view, format, output, metric, shares, function, limit, filters } = arguments;
    let files = match base.zip(new) {
        Some((base, new)) => vec![base, new],
        None => newest::oldest_first()?.last_chunk::<2>().map(Vec::from).unwrap_or_default(),
    };
    if files.is_empty() {
        bail!("this folder has fewer than two .vsp files. Name them: vesper diff BASE NEW");
    }
    let opened = open_all(&files)?;
    let recordings = recordings(&files, &opened);
    let comparison = Comparison::new(vec![&recordings[0]], vec![&recordings[1]], &filters.filter()?)?;
    let view = match view {
        ViewName::Functions => DiffView::Functions,
        ViewName::Modules => DiffView::Modules,
        ViewName::Lines => DiffView::Lines,
        ViewName::CallTree => DiffView::CallTree,
        ViewName::Allocations => DiffView::Allocations,
        ViewName::Resources => DiffView::Resources,
    };
    let diff = comparison.diff(&DiffOptions { view, metric, by_share: shares, function })?;

    let for_people = Some(limit.unwrap_or(USUAL_ROWS)).filter(|&rows| rows > 0);
    let for_programs = limit.filter(|&rows| rows > 0);
    let mut output = Output::sparing(output.as_deref(), &files)?;
    let terminal = output.terminal;
    let written = match format {
        Format::Text => output.write_all(vesper_render::diff_text(&diff, for_people, terminal).as_bytes()),
        Format::Markdown => output.write_all(vesper_render::diff_markdown(&diff, for_people).as_bytes()),
        Format::Json => vesper_render::write_diff_json(&diff, for_programs, &mut output),
        Format::Csv => vesper_render::write_diff_csv(&diff, for_programs, &mut output),
    };
    output.finish(written)?;
    diff.flaws.iter().for_each(|flaw| warn(&flaw.to_string()));
    Ok(())
}

pub fn open(file: &Path) -> anyhow::Result<Opened> {
    vesper_profile::open(file).map_err(|error| anyhow!("cannot read {}: {error}", file.display()))
}

pub fn open_all(files: &[PathBuf]) -> anyhow::Result<Vec<Opened>> {
    files.iter().map(|file| open(file)).collect()
}

pub fn recordings<'p>(files: &[PathBuf], opened: &'p [Opened]) -> Vec<Recording<'p>> {
    files
        .iter()
        .zip(opened)
        .map(|(file, opened)| Recording::new(file.display().to_string(), opened))
        .collect()
}
