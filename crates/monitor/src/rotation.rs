//! A session that closes a profile every so often. Beside `shop.vsp`, which holds the part that is open, the closed
//! ones are `shop.000001.vsp` and so on.

use std::collections::VecDeque;
use std::fs;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use vesper_profile::{Notice, Profile, Quality, Seam, Update, Usage};

pub const SHORTEST_PART: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub struct Rotation {
    /// At least [`SHORTEST_PART`].
    pub every: Duration,
    /// Of the closed parts.
    pub keep: NonZeroUsize,
}

impl Rotation {
    /// Parts keep their beat, and those that a stopped machine has let pass are not made up for.
    pub(crate) fn next_after(self, now_ns: u64) -> u64 {
        let every_ns = self.every.as_nanos().try_into().unwrap_or(u64::MAX);
        (now_ns + 1).checked_next_multiple_of(every_ns).unwrap_or(u64::MAX)
    }
}

pub struct Parts {
    output: PathBuf,
    keep: usize,
    /// The numbers of the closed ones, oldest first. They include those of earlier sessions with this output.
    closed: VecDeque<u32>,
    /// Where the open one began. `None` for the session's first.
    seam: Option<Seam>,
    /// As the recorder last gave it, for the whole session.
    quality: Quality,
    failure: Option<Notice>,
}

impl Parts {
    pub fn new(rotation: Rotation, output: &Path) -> Parts {
        let (output, keep) = (output.to_owned(), rotation.keep.get());
        let mut parts = Parts {
            output,
            keep,
            closed: VecDeque::new(),
            seam: None,
            quality: Quality::default(),
            failure: None,
        };
        let entries = fs::read_dir(parts.folder()).into_iter().flatten().flatten().map(|entry| entry.path());
        let number = |path: PathBuf| {
            let number = Path::new(path.file_stem()?).extension()?.to_str()?.parse().ok()?;
            (path == parts.path(number) && number < u32::MAX / 2).then_some(number)
        };
        parts.closed = entries.filter_map(number).collect();
        parts.closed.make_contiguous().sort_unstable();
        parts
    }

    /// A time of the session, as the open part counts it.
    pub fn since_seam(&self, time_ns: u64) -> u64 {
        time_ns.saturating_sub(self.seam.as_ref().map_or(0, |seam| seam.time_ns))
    }

    /// Makes one of the recorder's updates fit the open part.
    pub fn adopt(&mut self, update: &mut Update) {
        if let Some(quality) = &mut update.quality {
            self.quality.clone_from(quality);
            quality.notices.extend(self.failure.clone());
        }
        update.run.iter_mut().for_each(|run| run.part = Some(self.number()));
        self.seam.iter().for_each(|seam| seam.shift(update));
    }

    /// Whether it was saved. If not, the open part goes on, so that nothing is lost.
    pub fn close(&mut self, part: &Profile, time_ns: u64, usage: Usage) -> bool {
        let path = self.path(self.number());
        self.failure = self.save(part, &path).err().map(|error| {
            Notice::warning(format!(
                "This part is longer than --rotate says, because {} could not be written: {error}.",
                path.display()
            ))
        });
        if self.failure.is_some() {
            return false;
        }
        self.closed.push_back(self.number());
        self.seam = Some(Seam { time_ns, quality: self.quality.clone(), usage });
        let old: Vec<u32> = self.closed.drain(..self.closed.len().saturating_sub(self.keep)).collect();
        // Another program may have taken one away, or put something else in its place.
        for path in old
            .into_iter()
            .map(|number| self.path(number))
            .filter(|path| vesper_profile::looks_like_profile(path))
        {
            let _ = fs::remove_file(path);
        }
        true
    }

    /// Of the open part.
    pub fn number(&self) -> u32 {
        self.closed.back().map_or(1, |last| last + 1)
    }

    /// It appears whole, and with the permissions of the session's own file.
    fn save(&self, part: &Profile, path: &Path) -> io::Result<()> {
        let mut new = tempfile::Builder::new().prefix(".vesper-").tempfile_in(self.folder())?;
        if let Ok(own) = self.output.metadata() {
            new.as_file().set_permissions(own.permissions())?;
        }
        vesper_profile::write(part, &mut new)?;
        new.persist(path)?;
        Ok(())
    }

    fn path(&self, number: u32) -> PathBuf {
        let has_usual_ending = self.output.extension().is_some_and(|ending| ending == "vsp");
        let ending = format!("{number:06}.vsp");
        if has_usual_ending {
            self.output.with_extension(ending)
        } else {
            self.output.with_added_extension(ending)
        }
    }

    fn folder(&self) -> &Path {
        self.output.parent().unwrap_or(&self.output)
    }
}
