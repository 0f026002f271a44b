use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::hash::Hasher;
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use twox_hash::XxHash64;

use crate::digest::content_digest;
use crate::install::fill;
use crate::trusted_folder::folder_mode;

pub(super) const OUTCOME: &str = ".outcome";
pub(super) const UNFINISHED_PREFIX: &str = "unfinished-";

/// What became of one file under one selection.
pub(crate) struct Content<'a> {
    pub name: &'a OsStr,
    /// `None` when no function was selected.
    pub copy: Option<&'a [u8]>,
    pub is_public: bool,
    /// For each rule, whether it matched.
    pub matched: &'a [bool],
}

/// A stored [`Content`], which stays in the cache while this lives.
pub(crate) struct Entry {
    pub copy: Option<PathBuf>,
    pub matched: Vec<bool>,
    _lock: File,
}

impl Entry {
    /// `None` when it is absent or damaged.
    pub(super) fn open(copies: &Path, key: u64, name: &OsStr) -> Option<Entry> {
        let folder = folder_of(copies, key);
        let mut lock = open_outcome(&folder).ok()?;
        // A file system with no locks lets no one evict either.
        lock.lock_shared().ok();
        let mut outcome = String::new();
        lock.read_to_string(&mut outcome).ok()?;
        let (stated, matched) = outcome.strip_suffix('\n')?.split_once(' ')?;
        let copy = (stated != "none").then(|| copy_in(&folder, name));
        let is_whole = |copy| digest_at(copy).is_ok_and(|digest| stated == format!("{digest:016x}"));
        if lock.metadata().ok()?.nlink() == 0 || !copy.as_deref().is_none_or(is_whole) {
            return None;
        }
        lock.set_modified(SystemTime::now()).ok();
        Some(Entry { copy, matched: matched.chars().map(|mark| mark == '+').collect(), _lock: lock })
    }

    pub(super) fn create(copies: &Path, key: u64, content: &Content) -> io::Result<Entry> {
        let mut draft = tempfile::Builder::new().prefix(UNFINISHED_PREFIX).tempdir_in(copies)?;
        fs::set_permissions(&draft, Permissions::from_mode(folder_mode()))?;
        let lock =
            File::options().read(true).write(true).create_new(true).open(draft.path().join(OUTCOME))?;
        lock.lock_shared().ok();
        if let Some(bytes) = content.copy {
            let file = File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(copy_in(draft.path(), content.name))?;
            fill(&file, bytes, if content.is_public { 0o755 } else { 0o700 })?;
        }
        let digest = content.copy.map_or("none".into(), |bytes| format!("{:016x}", content_digest(bytes)));
        let marks: String = content.matched.iter().map(|&matched| if matched { '+' } else { '-' }).collect();
        fill(&lock, format!("{digest} {marks}\n").as_bytes(), 0o600)?;

        let folder = folder_of(copies, key);
        if fs::rename(&draft, &folder).is_err() {
            // Either another Vesper was quicker, or a damaged entry is in the way.
            if let Some(entry) = Entry::open(copies, key, content.name) {
                return Ok(entry);
            }
            fs::remove_dir_all(&folder).ok();
            if let Err(error) = fs::rename(&draft, &folder) {
                return Entry::open(copies, key, content.name).ok_or(error);
            }
        }
        draft.disable_cleanup(true);
        let copy = content.copy.map(|_| copy_in(&folder, content.name));
        Ok(Entry { copy, matched: content.matched.to_vec(), _lock: lock })
    }
}

/// For writing too, which NFS asks of an exclusive lock.
pub(super) fn open_outcome(folder: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(folder.join(OUTCOME))
}

fn folder_of(copies: &Path, key: u64) -> PathBuf {
    copies.join(format!("{key:016x}"))
}

/// It has the original's name, since a program can see it in `/proc/self/maps`.
fn copy_in(folder: &Path, name: &OsStr) -> PathBuf {
    folder.join(if name == OUTCOME || name.is_empty() { OsStr::new("copy") } else { name })
}

/// As [`content_digest`], without holding the whole file in memory.
fn digest_at(path: &Path) -> io::Result<u64> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, XxHash64::with_seed(0), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finish()),
            length => hasher.write(&buffer[..length]),
        }
    }
}
