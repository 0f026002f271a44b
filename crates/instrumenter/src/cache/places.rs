use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};

use vesper_profile::Notice;

use crate::InstrumentError;
use crate::trusted_folder::{self, must_be_public};

/// Root's home is usually closed to other users, or under `sudo` is not root's.
const ROOTS_CACHE: &str = "/var/cache/vesper";

/// The folders that the cache may be in. The first is the one in use.
pub(super) struct Places {
    candidates: VecDeque<Candidate>,
    /// Why each earlier one was given up.
    failures: Vec<String>,
}

struct Candidate {
    root: PathBuf,
    /// Giving it up is no news.
    is_long_shot: bool,
}

impl Places {
    pub fn new() -> Places {
        let named = std::env::var_os("VESPER_CACHE_DIR").filter(|folder| !folder.is_empty());
        let usual = trusted_folder::xdg("XDG_CACHE_HOME", ".cache").map(|folder| folder.join("vesper"));
        let expected = |root| Candidate { root, is_long_shot: false };
        let (mut candidates, mut failures) = (VecDeque::new(), Vec::new());
        match (named, usual) {
            (Some(named), _) => candidates.push_back(expected(named.into())),
            (None, usual) if must_be_public() => {
                candidates.extend(usual.map(|root| Candidate { root, is_long_shot: true }));
                candidates.push_back(expected(ROOTS_CACHE.into()));
            }
            (None, Some(usual)) => candidates.push_back(expected(usual)),
            (None, None) => failures.push("HOME is not set".to_owned()),
        }
        candidates.extend(trusted_folder::temporary().into_iter().map(expected));
        Places { candidates, failures }
    }

    /// Tries each place in turn, and stays with the first where `work` succeeds. If none does, it stays put:
    /// a smaller file may yet fit.
    pub fn settle<T>(&mut self, mut work: impl FnMut(&Path) -> io::Result<T>) -> Result<T, InstrumentError> {
        let mut failures = self.failures.clone();
        for (index, Candidate { root, is_long_shot }) in self.candidates.iter().enumerate() {
            match work(root) {
                Ok(result) => {
                    self.candidates.drain(..index);
                    self.failures = failures;
                    return Ok(result);
                }
                Err(_) if *is_long_shot => {}
                Err(error) => failures.push(format!("{} cannot be used ({error})", root.display())),
            }
        }
        Err(InstrumentError::NoCache(failures.join("; ")))
    }

    pub fn notice(&self) -> Option<Notice> {
        Some(Notice::fallback(format!(
            "Instrumented copies are kept in {}, because {}. Set VESPER_CACHE_DIR to choose the place.",
            self.candidates.front()?.root.display(),
            self.failures.first()?
        )))
    }
}
