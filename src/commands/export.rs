use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{anyhow, bail};
use vesper_analysis::Analysis;
use vesper_interchange::export::{Export, Format};
use vesper_render::printable;

use super::report::{Filters, Output, newest, warn};

#[derive(clap::Args)]
pub struct Arguments {
    /// The profile [default: the newest .vsp file in this folder]
    file: Option<PathBuf>,
    /// The other tool's format
    #[arg(long, value_enum)]
    format: FormatName,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// What weighs the stacks, such as samples, elapsed or calls. pprof and callgrind get the others too
    #[arg(long, value_name = "FIELD")]
    metric: Option<String>,
    /// For pprof, a label for every sample. An empty value takes away a usual one, such as tid; can be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = label)]
    labels: Vec<(String, String)>,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FormatName {
    /// For go tool pprof, Pyroscope and Parca
    Pprof,
    /// For the Firefox Profiler
    Firefox,
    /// For speedscope
    Speedscope,
    /// Trace events, for Perfetto
    #[value(aliases = ["perfetto", "trace"])]
    Chrome,
    /// A line for each stack, for flamegraph.pl and inferno
    #[value(alias = "collapsed")]
    Folded,
    /// For KCachegrind and callgrind_annotate
    Callgrind,
    /// A flame graph
    #[value(alias = "flamegraph")]
    Svg,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    // An error can quote names from the profile.
    export(arguments).map_err(|error| anyhow!("{}", printable(&format!("{error:#}"))))?;
    Ok(ExitCode::SUCCESS)
}

fn export(Arguments { file, format, output, metric, labels, filters }: Arguments) -> anyhow::Result<()> {
    if !labels.is_empty() && format != FormatName::Pprof {
        bail!("only pprof has labels. Leave out --label, or use --format pprof.");
    }
    if format == FormatName::Pprof && output.is_none() && io::stdout().is_terminal() {
        bail!("a pprof file is not text. Name a file with -o, such as -o profile.pb.gz.");
    }
    let file = file.map_or_else(newest::newest_profile, Ok)?;
    let opened = super::diff::open(&file)?;
    let analysis = Analysis::new(&opened.profile);
    let selection = analysis.select(&filters.filter()?, metric.as_deref())?;
    let export = Export::new(&selection, opened.damage.as_ref(), format.into(), labels)?;
    let mut output = Output::open(output.as_deref(), &file)?;
    let written = export.write(&mut output);
    output.finish(written)?;
    export.warnings().iter().for_each(|warning| warn(warning));
    Ok(())
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or("give a key and a value, such as service=shop")
}

impl From<FormatName> for Format {
    fn from(name: FormatName) -> Format {
        match name {
            FormatName::Pprof => Format::Pprof,
            FormatName::Firefox => Format::Firefox,
            FormatName::Speedscope => Format::Speedscope,
            FormatName::Chrome => Format::Chrome,
            FormatName::Folded => Format::Folded,
            FormatName::Callgrind => Format::Callgrind,
            FormatName::Svg => Format::Svg,
        }
    }
}
