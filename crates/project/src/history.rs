//! The profiles in a project's folder, and whose they are.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use vesper_monitor::Series;
use vesper_profile::Run;

use crate::{Project, Target};

/// The run is in a profile's first chunk.
const HEAD_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastProfile {
    pub path: PathBuf,
    pub modified: SystemTime,
    pub bytes: u64,
}

impl PastProfile {
    /// The newest first.
    pub fn all_in(folder: &Path) -> Vec<PastProfile> {
        let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_profile = |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("vsp"));
        newest_first(paths.filter(is_profile).filter_map(PastProfile::at).collect())
    }

    /// What was measured, from the start of the file alone.
    pub fn run(&self) -> Option<Run> {
        Some(vesper_profile::read(File::open(&self.path).ok()?.take(HEAD_BYTES)).ok()?.profile.run)
    }

    fn at(path: PathBuf) -> Option<PastProfile> {
        let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(PastProfile { path, modified: metadata.modified().ok()?, bytes: metadata.len() })
    }
}

impl Project {
    /// `NAME-N.vsp` beside the file, and the target's `output`. The newest first.
    pub fn profiles_of(&self, target: &Target) -> Vec<PastProfile> {
        let series = Series::new(self.folder(), target.name());
        let mut profiles = PastProfile::all_in(self.folder());
        let output = target.text("output").map(|output| self.folder().join(output));
        profiles.retain(|it| series.number_of(&it.path).is_some() && Some(&it.path) != output.as_ref());
        profiles.extend(output.and_then(PastProfile::at));
        newest_first(profiles)
    }
}

/// Among files of one moment, `a-10.vsp` is newer than `a-9.vsp`.
fn newest_first(mut profiles: Vec<PastProfile>) -> Vec<PastProfile> {
    profiles.sort_by_cached_key(|it| Reverse((it.modified, it.path.as_os_str().len(), it.path.clone())));
    profiles
}
