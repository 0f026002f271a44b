//! The libraries that put hooks into a launched program, and into all that it starts.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use vesper_embedded::{HEAP_HOOKS, IDLE_AUDITOR_I386, LOCK_HOOKS};

use crate::InstrumentError;
use crate::cache::Cache;
use crate::install::{RUNTIME_NAME, install};

const HEAP_HOOKS_NAME: &str = "libvesper-heap.so";
const LOCK_HOOKS_NAME: &str = "libvesper-locks.so";

/// Installed, and ready to be named.
pub struct Preload {
    /// The hooks, and then the runtime that they lead to.
    libraries: [PathBuf; 2],
}

impl Preload {
    pub fn heap() -> Result<Preload, InstrumentError> {
        Preload::install(HEAP_HOOKS_NAME, HEAP_HOOKS)
    }

    pub fn locks() -> Result<Preload, InstrumentError> {
        Preload::install(LOCK_HOOKS_NAME, LOCK_HOOKS)
    }

    fn install(name: &str, hooks: &[u8]) -> Result<Preload, InstrumentError> {
        let folder = Cache::with_libraries(|folder| {
            if folder.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte)) {
                return Err(io::Error::other(
                    "LD_PRELOAD cannot name a path with a space, a colon or a dollar",
                ));
            }
            install(folder, name, hooks)?;
            // The loader of a 32-bit program would complain of ours, and musl's, which does not know the word,
            // would fail on them.
            let stand_in = |name: &&str| install(&folder.join("i686"), name, IDLE_AUDITOR_I386).is_ok();
            let has_platforms = [name, RUNTIME_NAME].iter().all(stand_in) && folder.join("x86_64").exists();
            Ok(if has_platforms { folder.join("$PLATFORM") } else { folder.to_owned() })
        })?;
        Ok(Preload { libraries: [name, RUNTIME_NAME].map(|name| folder.join(name)) })
    }

    /// What to set for the program, given what it would inherit.
    pub fn variables(&self, inherited: impl Fn(&str) -> Option<OsString>) -> Vec<(OsString, OsString)> {
        // Ours go first, so that a preloaded allocator is hooked too. An outer Vesper's are dropped.
        let users = inherited("LD_PRELOAD").unwrap_or_default();
        let is_users = |entry: &&[u8]| {
            Path::new(OsStr::from_bytes(entry))
                .file_name()
                .is_some_and(|name| !name.as_bytes().starts_with(b"libvesper"))
        };
        let mut entries = Vec::from_iter(self.libraries.iter().map(|path| path.as_os_str().as_bytes()));
        entries.extend(users.as_bytes().split(|byte| b" :".contains(byte)).filter(is_users));
        // The hooks say so too, but a program with options of its own overrules them.
        let mut options = OsString::from("verify_asan_link_order=0");
        inherited("ASAN_OPTIONS").into_iter().for_each(|users| options.extend([OsStr::new(":"), &users]));
        vec![("LD_PRELOAD".into(), OsString::from_vec(entries.join(&b':'))), ("ASAN_OPTIONS".into(), options)]
    }
}
