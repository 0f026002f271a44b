//! Keeps two Vespers from replacing one file at the same moment.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use super::DiskError;
use crate::original::{Original, Stamp};

/// Another Vesper holds the lock for a few renames. A program may hold it for as long as it runs.
const PATIENCE: Duration = Duration::from_secs(3);

/// While it lives, no other Vesper replaces the file or its backup.
pub(super) struct Claim<'a>(&'a File);

impl Claim<'_> {
    /// Fails unless the file is still at its path, as it was when it was opened.
    pub fn on(original: &Original) -> Result<Claim<'_>, DiskError> {
        let started = Instant::now();
        while matches!(original.file.try_lock(), Err(TryLockError::WouldBlock))
            && started.elapsed() < PATIENCE
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        let claim = Claim(&original.file);
        match is_unchanged(original, &original.real_path) {
            true => Ok(claim),
            false => Err(DiskError::Changed(original.path.clone())),
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

/// Whether `path` is that very file, with the content that it had when it was opened.
pub(super) fn is_unchanged(original: &Original, path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|now| Stamp::of(&now).has_content_of(original.stamp()))
}
