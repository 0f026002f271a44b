//! A profile from another tool's file. The format is told by the content, whatever the file is called.

mod builder;
mod folded;
mod perf;
mod pprof;

use std::io::{self, Read, Seek};
use std::path::PathBuf;

use flate2::read::MultiGzDecoder;
use vesper_profile::Profile;
use vesper_sampler::saved::{self, PerfDataError};

/// Of a pprof or folded file, once it is unpacked.
const MOST_BYTES: u64 = 512 << 20;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    PerfData(#[from] PerfDataError),
    #[error("it is empty")]
    Empty,
    #[error("it is a Vesper profile already. Open it with `vesper report`")]
    Native,
    #[error("it is not perf.data, pprof or folded stacks, or it is damaged")]
    UnknownFormat,
    #[error("it is packed with gzip, and cannot be unpacked: {0}")]
    Gzip(io::Error),
    #[error("it is a packed perf.data file. Unpack it with gunzip first")]
    PackedPerfData,
    #[error("it is past the limit of {0}")]
    Limit(&'static str),
    #[error("it is a damaged pprof file: {0}")]
    Damaged(&'static str),
    #[error("it has negative values, as a comparison has. Import the two profiles, and use `vesper diff`")]
    Comparison,
    #[error("line {number} {problem}")]
    Line { number: usize, problem: String },
    #[error("it holds no stacks with a count of 1 or more")]
    NoStacks,
    #[error("--event chooses among the events of a perf.data file, and this is not one")]
    NoEvents,
}

#[derive(Default)]
pub struct Options {
    /// For the process, where the file does not name one.
    pub name: String,
    /// Of those in a `perf.data` file. By default, the first that has samples.
    pub event: Option<String>,
    /// Where else to look for the programs and debug files of a `perf.data` file.
    pub symbol_paths: Vec<PathBuf>,
}

pub fn import(mut input: impl Read + Seek, options: &Options) -> Result<Profile, ImportError> {
    let mut start = Vec::new();
    input.by_ref().take(12).read_to_end(&mut start)?;
    let length = input.seek(io::SeekFrom::End(0))?;
    input.rewind()?;
    if saved::is_perf_data(&start) {
        return perf::read(input, options);
    }
    if start.starts_with(b"\x89VESPER") {
        return Err(ImportError::Native);
    }
    if options.event.is_some() {
        return Err(ImportError::NoEvents);
    }
    let too_large = ImportError::Limit("512 MiB, unpacked");
    let mut bytes = Vec::new();
    match start.starts_with(&GZIP_MAGIC) {
        _ if length > MOST_BYTES => return Err(too_large),
        true => MultiGzDecoder::new(input)
            .take(MOST_BYTES + 1)
            .read_to_end(&mut bytes)
            .map_err(ImportError::Gzip)?,
        false => input.take(MOST_BYTES + 1).read_to_end(&mut bytes)?,
    };
    match bytes.len() as u64 {
        0 => Err(ImportError::Empty),
        length if length > MOST_BYTES => Err(too_large),
        _ if saved::is_perf_data(&bytes) => Err(ImportError::PackedPerfData),
        _ if pprof::is_likely(&bytes) => pprof::read(&bytes, options),
        _ => folded::read(&bytes, options),
    }
}
