use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use vesper_interchange::import::{Options, import};
use vesper_render::printable;

use super::report::print_summary;
use super::saving::{self, save, spare_other_data};
use super::symbolize::fetch_debug_files;
use crate::progress::Progress;

#[derive(clap::Args)]
pub struct Arguments {
    /// A perf.data file, a pprof file or folded stacks; - is standard input
    file: PathBuf,
    /// Where to save the profile [default: the file's name with .vsp, in this folder]
    #[arg(short, long, value_name = "FILE", value_parser = saving::path_parser())]
    output: Option<PathBuf>,
    /// Which event of a perf.data file [default: the first that has samples]
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// Also look here for the programs, libraries and debug files of a perf.data file; can be repeated
    #[arg(long = "symbol-path", value_name = "DIR")]
    symbol_paths: Vec<PathBuf>,
}

pub fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    // An error can quote the file.
    convert(arguments).map_err(|error| anyhow!("{}", printable(&format!("{error:#}"))))?;
    Ok(ExitCode::SUCCESS)
}

fn convert(Arguments { file, output, event, symbol_paths }: Arguments) -> anyhow::Result<()> {
    for path in &symbol_paths {
        fs::metadata(path).with_context(|| format!("cannot search {}", path.display()))?;
    }
    let name = file.file_prefix().filter(|_| file != Path::new("-")).unwrap_or("imported".as_ref());
    let output = output.unwrap_or_else(|| unused_name(Path::new(name)));
    spare_other_data(&output)?;
    let progress = Progress::new();
    progress.show(format!("Reading {}", printable(&file.to_string_lossy())));
    let options = Options { name: name.to_string_lossy().into_owned(), event, symbol_paths };
    let imported = open(&file).map_err(Into::into).and_then(|input| import(input, &options));
    let mut profile = imported.map_err(|error| anyhow!("cannot import {}: {error}", file.display()))?;
    if let Some(cache) = fetch_debug_files(&mut profile, &progress) {
        vesper_symbols::improve(&mut profile, [options.symbol_paths, vec![cache]].concat(), |_| {});
    }
    save(&profile, &output).with_context(|| format!("cannot save {}", output.display()))?;
    drop(progress);
    print_summary(&profile, &output);
    Ok(())
}

fn unused_name(stem: &Path) -> PathBuf {
    let numbered = (2u64..).map(|number| PathBuf::from(format!("{}-{number}.vsp", stem.display())));
    [stem.with_added_extension("vsp")]
        .into_iter()
        .chain(numbered)
        .find(|path| !path.exists())
        .unwrap_or_default()
}

/// What comes through a pipe is put in a temporary file, since it is read out of order.
fn open(path: &Path) -> io::Result<File> {
    const MOST_PIPED_BYTES: u64 = 4 << 30;
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ if path.is_file() => return File::open(path),
        _ => Box::new(File::open(path)?),
    };
    let mut copy = tempfile::tempfile()?;
    if io::copy(&mut source.take(MOST_PIPED_BYTES + 1), &mut copy)? > MOST_PIPED_BYTES {
        return Err(io::Error::other("it is past the limit of 4 GiB for a pipe. Save it as a file first"));
    }
    copy.rewind()?;
    Ok(copy)
}
