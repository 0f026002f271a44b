//! Instrumented copies, kept between recordings and shared by those that run at once.
//!
//! ```text
//! lib/HASH/libvesper.so, libvesper-audit.so    never removed: a descendant may outlive the recording
//! copies/KEY/NAME                              the copy, if any function was selected
//! copies/KEY/.outcome                          locked by each user of the entry; its time is the last use
//! ```

mod entry;
mod eviction;
mod places;

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use vesper_embedded::{AUDITOR, HEAP_HOOKS, RUNTIME};
use vesper_profile::Notice;

pub(crate) use self::entry::{Content, Entry};
use self::places::Places;
use crate::InstrumentError;
use crate::digest::digest;
use crate::install::{AUDITOR_NAME, RUNTIME_NAME, install};
use crate::trusted_folder;

pub(crate) struct Cache {
    pub runtime: PathBuf,
    pub auditor: PathBuf,
    copies: PathBuf,
    places: Places,
    limit: u64,
    /// Each holds a lock that keeps it from being removed.
    in_use: Vec<Entry>,
}

impl Cache {
    pub fn open() -> Result<Cache, InstrumentError> {
        let limit = eviction::limit()?;
        let mut places = Places::new();
        let (copies, runtime, auditor) = places.settle(|root| {
            let copies = copies_in(root)?;
            let libraries = libraries_in(root)?;
            Ok((copies, libraries.join(RUNTIME_NAME), libraries.join(AUDITOR_NAME)))
        })?;
        Ok(Cache { runtime, auditor, copies, places, limit, in_use: Vec::new() })
    }

    /// Tries `work` on the folder of the libraries, in one place after another.
    pub fn with_libraries<T>(work: impl Fn(&Path) -> io::Result<T>) -> Result<T, InstrumentError> {
        Places::new().settle(|root| work(&libraries_in(root)?))
    }

    pub fn find(&mut self, key: u64, name: &OsStr) -> Option<&Entry> {
        self.in_use.push(Entry::open(&self.copies, key, name)?);
        self.in_use.last()
    }

    /// When the cache is full or gone, it moves to the next place.
    pub fn store(&mut self, key: u64, content: &Content) -> Result<&Entry, InstrumentError> {
        let size = content.copy.map_or(0, <[u8]>::len) as u64;
        let store_in = |copies: PathBuf| {
            eviction::shrink(&copies, self.limit.saturating_sub(size));
            let entry = Entry::create(&copies, key, content).or_else(|error| match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    eviction::shrink(&copies, 0);
                    Entry::create(&copies, key, content)
                }
                _ => Err(error),
            });
            Ok((entry?, copies))
        };
        let (entry, copies) = self.places.settle(|root| store_in(copies_in(root)?))?;
        self.copies = copies;
        self.in_use.push(entry);
        Ok(&self.in_use[self.in_use.len() - 1])
    }

    pub fn notice(&self) -> Option<Notice> {
        self.places.notice()
    }
}

/// Installs the runtime in the cache if need be, for a program that gets no copies but may use the API.
pub fn cached_runtime() -> Result<PathBuf, InstrumentError> {
    Ok(Cache::open()?.runtime)
}

fn libraries_in(root: &Path) -> io::Result<PathBuf> {
    root.to_str().ok_or_else(|| io::Error::other(".NET cannot load from a path that is not UTF-8"))?;
    let folder =
        trusted_folder::make(&root.join(format!("lib/{:016x}", digest((RUNTIME, AUDITOR, HEAP_HOOKS)))))?;
    crate::prepare_auditor(&install(&folder, AUDITOR_NAME, AUDITOR)?)?;
    install(&folder, RUNTIME_NAME, RUNTIME)?;
    Ok(folder)
}

fn copies_in(root: &Path) -> io::Result<PathBuf> {
    trusted_folder::make(&root.join("copies"))
}
