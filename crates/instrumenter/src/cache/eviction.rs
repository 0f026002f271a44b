//! Keeps the cache within its limit.

use std::fs::{self, DirEntry};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::entry::{OUTCOME, UNFINISHED_PREFIX, open_outcome};
use crate::InstrumentError;

const USUAL_LIMIT: u64 = 1 << 30;

/// Every new entry takes a look at all the others, however small they are.
const MOST_ENTRIES: usize = 2000;

/// An unfinished entry is locked just after it is made. One that is older and unlocked was abandoned.
const GRACE: Duration = Duration::from_secs(60);

struct Stored {
    folder: PathBuf,
    size: u64,
    used: SystemTime,
    is_finished: bool,
}

pub(super) fn limit() -> Result<u64, InstrumentError> {
    let text = std::env::var_os("VESPER_CACHE_LIMIT").unwrap_or_default().to_string_lossy().into_owned();
    if text.is_empty() {
        Ok(USUAL_LIMIT)
    } else {
        parse_size(&text).ok_or(InstrumentError::BadCacheLimit(text))
    }
}

/// Removes the least recently used entries until the rest fit, but none that a recording holds.
pub(super) fn shrink(copies: &Path, limit: u64) {
    let mut stored: Vec<Stored> =
        fs::read_dir(copies).into_iter().flatten().flatten().filter_map(examine).collect();
    stored.sort_by_key(|entry| entry.used);
    let mut total: u64 = stored.iter().map(|entry| entry.size).sum();
    let surplus = stored.len().saturating_sub(MOST_ENTRIES);
    for (rank, entry) in stored.into_iter().enumerate() {
        let is_due = if entry.is_finished {
            total > limit || rank < surplus
        } else {
            entry.used.elapsed().is_ok_and(|age| age > GRACE)
        };
        if is_due && remove(&entry.folder) {
            total -= entry.size;
        }
    }
}

/// `None` for anything that Vesper did not name.
fn examine(entry: DirEntry) -> Option<Stored> {
    let (name, folder) = (entry.file_name().into_string().ok()?, entry.path());
    let is_finished = name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    let metadata = entry.metadata().ok().filter(|metadata| metadata.is_dir())?;
    if !is_finished && !name.starts_with(UNFINISHED_PREFIX) {
        return None;
    }
    let files = fs::read_dir(&folder).ok()?.flatten().filter_map(|file| file.metadata().ok());
    let size = files.map(|file| file.len().max(file.blocks() * 512)).sum();
    let used = fs::metadata(folder.join(OUTCOME)).unwrap_or(metadata).modified().ok()?;
    Some(Stored { folder, size, used, is_finished })
}

fn remove(folder: &Path) -> bool {
    let lock = open_outcome(folder);
    let is_free = match &lock {
        // Another Vesper may have removed it since, and a third made it anew.
        Ok(lock) => lock.try_lock().is_ok() && lock.metadata().is_ok_and(|metadata| metadata.nlink() > 0),
        Err(error) => error.kind() == std::io::ErrorKind::NotFound,
    };
    is_free && fs::remove_dir_all(folder).is_ok()
}

/// Bytes, or powers of 1024 as `du` writes them.
fn parse_size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|known| *known == unit)?;
    let number: f64 = number.trim_end().parse().ok().filter(|number| *number >= 0.0)?;
    Some((number * 1024f64.powi(power as i32)) as u64)
}

#[cfg(test)]
mod tests {
    use super::super::{Content, Entry};
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for text in ["1536", "1.5K", "1.5 kb", " 1.5KiB ", "1536B"] {
            assert_eq!(parse_size(text), Some(1536), "{text}");
        }
        for text in ["lots", "-1G", "1,5G", "1X", "G", "inf"] {
            assert_eq!(parse_size(text), None, "{text}");
        }
    }

    #[test]
    fn the_least_recently_used_go_first_unless_they_are_held() {
        let copies = tempfile::tempdir().unwrap();
        let (copies, name, bytes) = (copies.path(), "shop".as_ref(), vec![7; 1 << 20]);
        fs::create_dir(copies.join("foreign")).unwrap();
        let content = Content { name, copy: Some(&bytes), is_public: false, matched: &[true, false] };
        let mut entries: Vec<_> = (0..4).map(|key| Entry::create(copies, key, &content).unwrap()).collect();
        for key in 0..4 {
            let outcome = open_outcome(&copies.join(format!("{key:016x}"))).unwrap();
            outcome.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(key)).unwrap();
        }
        entries.truncate(1);
        assert_eq!(Entry::open(copies, 1, name).unwrap().matched, [true, false]);

        shrink(copies, 7 << 19);
        assert_eq!(
            [0, 1, 2, 3].map(|key| Entry::open(copies, key, name).is_some()),
            [true, true, false, true]
        );
        shrink(copies, 0);
        assert_eq!([0, 1, 3].map(|key| Entry::open(copies, key, name).is_some()), [true, false, false]);
        assert!(copies.join("foreign").exists());
    }
}
