use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use vesper_image::Image;
use vesper_kernel::rights::Rights;

use super::collector::collecting_functions;
use super::version::Version;
use crate::code::find;
use crate::generated::{Deferred, work_ahead};

/// In the data of every launcher that the SDK makes for a program.
const LAUNCHER_MARK: &[u8] = b"\x8b\x12\x02\xb9\x6a\x61\x20\x38\x72\x7b\x93\x02\x14\xd7\xa0\x32";
const MAX_DATA: u64 = 1 << 20;

/// What one of .NET's own native modules is.
pub struct Role {
    pub(super) part: Part,
    /// Its functions have names, so its frames are worth showing one by one.
    pub(super) has_symbols: bool,
}

pub(super) enum Part {
    Host,
    Compiler,
    Runtime { version: Version, collecting: Arc<Deferred<Vec<Range<u64>>>> },
}

impl Role {
    pub fn of(path: &[u8], image: &Arc<Image>, rights: &Rights) -> Option<Role> {
        let data = || {
            let addresses = image.section(".data")?.addresses();
            let length = Some(addresses.end.0 - addresses.start.0).filter(|&length| length <= MAX_DATA)?;
            Some(image.read(addresses.start, length as usize))
        };
        let runtime = |data: Vec<u8>| {
            let (version, image) = (Version::find(&data)?, image.clone());
            let search = move || collecting_functions(&image).unwrap_or_default();
            let collecting = Arc::new(Deferred::new(Box::new(search)));
            work_ahead(&collecting);
            Some(Part::Runtime { version, collecting })
        };
        let part = match find::file_name(path) {
            b"libcoreclr.so" => runtime(data()?)?,
            b"libclrjit.so" => Part::Compiler,
            b"dotnet" | b"libhostfxr.so" | b"libhostpolicy.so" => Part::Host,
            _ => {
                image.interpreter()?;
                let data = data().filter(|data| memchr::memmem::find(data, LAUNCHER_MARK).is_some())?;
                // A program that is published as a single file has the runtime linked in.
                let exports = image.dynamic_symbols().ok()?;
                let has_runtime =
                    exports.symbols().any(|symbol| exports.name(&symbol) == b"DotNetRuntimeInfo");
                if has_runtime { runtime(data)? } else { Part::Host }
            }
        };
        let has_debug_file = rights.lend(|| Path::new(OsStr::from_bytes(&[path, b".dbg"].concat())).exists());
        Some(Role { part, has_symbols: has_debug_file || image.section(".symtab").is_some() })
    }

    pub fn version(&self) -> Option<Version> {
        match self.part {
            Part::Runtime { version, .. } => Some(version),
            Part::Host | Part::Compiler => None,
        }
    }

    /// With `may_wait` it waits for the search, which is still going on while the runtime starts.
    pub(super) fn is_collecting(&self, address: u64, may_wait: bool) -> bool {
        let Part::Runtime { collecting, .. } = &self.part else { return false };
        let functions = if may_wait { Some(LazyLock::force(collecting)) } else { LazyLock::get(collecting) };
        functions.is_some_and(|functions| functions.iter().any(|function| function.contains(&address)))
    }
}
