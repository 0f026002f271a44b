//! A `perf.data` file, replayed into the same call paths as live samples give.
//!
//! `header` reads what the file says of itself, `stream` puts its records in order of time, `event` takes a sample
//! apart, and `replay` acts on each record, with the `tasks` and the `code` as they were at that moment.

mod code;
mod event;
mod fields;
mod header;
mod replay;
mod stream;
mod tasks;

use std::io::{self, Read, Seek};

use vesper_image::Image;
use vesper_profile::Module;

use self::header::Header;
use self::replay::Replay;
use crate::Batch;

#[derive(Debug, thiserror::Error)]
pub enum PerfDataError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is a damaged perf.data file: {0}")]
    Damaged(&'static str),
    #[error("it was recorded on {0}, and Vesper reads only files from x86-64")]
    Architecture(String),
    #[error("it is one file of a folder that `perf record --threads` made. Record without that option")]
    Threads,
    #[error("it has no event `{wanted}`. It has {}", known.join(", "))]
    NoEvent { wanted: String, known: Vec<String> },
    #[error("it has no samples of {0}")]
    NoSamples(String),
    #[error("it is past the limit of {0}")]
    Limit(&'static str),
}

/// Gives the file of a module, if it is of the build that the module's build id names.
pub type Finder<'a> = &'a dyn Fn(&Module) -> Option<Image>;

pub fn is_perf_data(start: &[u8]) -> bool {
    start.starts_with(header::MAGIC) || start.starts_with(header::BIG_ENDIAN_MAGIC)
}

/// The whole file as one batch, whose update lacks only modules and symbols. `event` is by default the first that
/// has samples.
pub fn read(mut input: impl Read + Seek, event: Option<&str>, find: Finder) -> Result<Batch, PerfDataError> {
    let header = Header::read(&mut input)?;
    let chosen = event.map(|wanted| header.find_event(wanted)).transpose()?;
    let mut replay = |chosen| {
        let mut replay = Replay::new(&header, chosen, find);
        let ending = stream::each_record(&mut input, &header, |record| replay.take(record))?;
        Ok::<_, PerfDataError>((replay, ending))
    };
    let (mut done, mut ending) = replay(chosen.unwrap_or(0))?;
    if let Some(first) = done.first_sampled_event().filter(|&first| chosen.is_none() && first > 0) {
        (done, ending) = replay(first)?;
    }
    done.finish(ending)
}
