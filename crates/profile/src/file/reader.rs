use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use prost::Message;

use super::allowance::{Allowance, TOO_LARGE};
use super::chunk::{self, Chunk, Next};
use super::wire::StoredUpdate;
use super::{FORMAT_VERSION, MAGIC};
use crate::Profile;

/// A view has a node for each inlined function of each call path, so a small file could ask for any number.
const FREE_FRAMES: usize = 20_000_000;
const FRAMES_PER_PATH: usize = 32;

#[derive(Debug)]
pub struct Opened {
    pub profile: Profile,
    /// Why the profile is only a part of what was recorded.
    pub damage: Option<Damage>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error(
        "the file is cut short: it is still being written, the recording was killed, or a copy stopped early"
    )]
    Cut,
    #[error("the file is damaged at chunk {chunk}: {reason}")]
    Corrupt { chunk: u32, reason: String },
    #[error("the file goes on after the end of the profile")]
    TrailingBytes,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is empty")]
    Empty,
    #[error(
        "it is not a Vesper profile (Visual Studio's own .vsp files are a different, undocumented format)"
    )]
    NotAProfile,
    #[error("it has format version {0} and this Vesper reads version {FORMAT_VERSION}; use a newer Vesper")]
    UnknownVersion(u32),
    #[error("it holds data of a kind ({0:#x}) that this Vesper does not know; use a newer Vesper")]
    UnknownChunk(u32),
    #[error("nothing in it can be read, since {0}")]
    NothingWhole(Damage),
    #[error("its inlined functions are past the limit of 20 million, plus 32 for each call path")]
    TooManyFrames,
}

pub fn open(path: &Path) -> Result<Opened, ReadError> {
    read(BufReader::new(File::open(path)?))
}

/// Whether the file starts as a profile of any version does.
pub fn looks_like_profile(path: &Path) -> bool {
    let header = File::open(path).map_err(ReadError::Io).and_then(|mut file| check_header(&mut file));
    !matches!(header, Err(ReadError::Io(_) | ReadError::NotAProfile))
}

/// Whether saving a profile there would lose something else.
pub fn holds_other_data(path: &Path) -> bool {
    path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0) && !looks_like_profile(path)
}

/// Reads a profile as far as it is whole.
pub fn read(mut input: impl Read) -> Result<Opened, ReadError> {
    check_header(&mut input)?;
    let mut profile = Profile::default();
    let damage = read_chunks(&mut input, &mut profile)?;
    // A part of a run would spoil the mean of the whole ones.
    profile
        .reruns
        .pop_if(|last| last.run.metrics.is_empty() || !matches!(damage, None | Some(Damage::TrailingBytes)));
    match damage {
        damage if profile.run.metrics.is_empty() => {
            Err(ReadError::NothingWhole(damage.unwrap_or(Damage::Cut)))
        }
        _ if profile.runs().any(has_too_many_frames) => Err(ReadError::TooManyFrames),
        damage => Ok(Opened { profile, damage }),
    }
}

fn has_too_many_frames(profile: &Profile) -> bool {
    let sites = profile.paths.iter().filter_map(|node| profile.symbols.sites.get(node.location as usize));
    sites.map(|site| site.frames.len()).sum::<usize>() > FREE_FRAMES + FRAMES_PER_PATH * profile.paths.len()
}

fn check_header(input: &mut impl Read) -> Result<(), ReadError> {
    let mut header = Vec::new();
    input.take(MAGIC.len() as u64 + 4).read_to_end(&mut header)?;
    let (magic, version) = header.split_at(header.len().min(MAGIC.len()));
    match version.try_into().map(u32::from_le_bytes) {
        _ if header.is_empty() => Err(ReadError::Empty),
        _ if !MAGIC.starts_with(magic) => Err(ReadError::NotAProfile),
        Err(_) => Err(ReadError::NothingWhole(Damage::Cut)),
        Ok(FORMAT_VERSION) => Ok(()),
        Ok(other) => Err(ReadError::UnknownVersion(other)),
    }
}

fn read_chunks(input: &mut impl Read, profile: &mut Profile) -> Result<Option<Damage>, ReadError> {
    let mut allowance = Allowance::new();
    for sequence in 0..u32::MAX {
        let corrupt = |reason: String| Ok(Some(Damage::Corrupt { chunk: sequence, reason }));
        match Chunk::read(input, sequence)? {
            Next::Cut => break,
            Next::Corrupt(reason) => return corrupt(reason.to_owned()),
            Next::Chunk(Chunk { kind: chunk::END, .. }) => {
                return Ok(chunk::read_whole(input, 1)?.map(|_| Damage::TrailingBytes));
            }
            Next::Chunk(Chunk { kind: chunk::UPDATE, payload }) => {
                let applied = match profile.reruns.last_mut() {
                    Some(rerun) => apply(rerun, &payload, &mut allowance),
                    None => apply(profile, &payload, &mut allowance),
                };
                if let Err(reason) = applied {
                    return corrupt(reason.to_string());
                }
            }
            Next::Chunk(Chunk { kind: chunk::NEXT_RUN, .. }) => {
                if profile.reruns.last().unwrap_or(profile).run.metrics.is_empty() {
                    return corrupt("a run has no settings".to_owned());
                }
                profile.reruns.push(Profile::default());
            }
            Next::Chunk(Chunk { kind, .. }) if kind & chunk::REQUIRED != 0 => {
                return Err(ReadError::UnknownChunk(kind));
            }
            Next::Chunk(_) => {}
        }
    }
    Ok(Some(Damage::Cut))
}

fn apply(
    profile: &mut Profile,
    payload: &[u8],
    allowance: &mut Allowance,
) -> Result<(), Box<dyn std::error::Error>> {
    let limit = allowance.with(payload).min(chunk::MAX_PAYLOAD as usize);
    let mut message = Vec::new();
    zstd::Decoder::with_buffer(payload)?.take(limit as u64 + 1).read_to_end(&mut message)?;
    if message.len() > limit || allowance.spend(payload, &message).is_err() {
        return Err(TOO_LARGE.into());
    }
    let update = StoredUpdate::decode(&message[..])?.into_update(profile.paths.len() as u32)?;
    Ok(profile.apply(update)?)
}
