//! The files that targets have loaded.

mod assemblies;
mod code;
mod keys;
mod managed;
mod scope;
mod watchlist;

use std::cell::OnceCell;
use std::fs::{self, File, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashMap;
use vesper_image::{Image, SymbolKind};
use vesper_kernel::proc::Mapping;
use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, proc};
use vesper_profile::{Marker, Module, ModuleKind, Notice, ProbedModule, Unprobed};
use vesper_rewriter::Account;
use vesper_sampler::{ModuleImage, find};
use vesper_symbols::FunctionNames;

use self::code::Copied;
pub use self::code::{Hit, Space};
pub use self::keys::{Callee, Keys};
pub use self::managed::{Admission, Bodies};
pub use self::watchlist::Watchlist;

/// `module` is a key of [`Modules`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub module: u32,
    pub address: u64,
}

impl Function {
    pub const MORE_PATHS: Function = Function { module: 0, address: 0 };
    pub const TRUNCATED: Function = Function { module: 1, address: 0 };
    const COLLECTOR: Function = Function { module: 2, address: 0 };
    const COMPILER: Function = Function { module: 3, address: 0 };
}

/// Device, inode, size and time of last change.
type Identity = (u64, u64, u64, i64, i64);

struct Entry {
    /// For a cached copy, the original.
    described: ModuleImage,
    account: Option<Account>,
    has_run_probed: bool,
    /// Its soname, or else its file's name.
    library_name: Vec<u8>,
    needed: Vec<Vec<u8>>,
    exports: OnceCell<FxHashMap<Vec<u8>, u64>>,
    /// The file with the probes.
    instrumented: Option<Image>,
    copied: OnceCell<Option<Copied>>,
    /// Those that are chosen in an assembly.
    methods: Option<Vec<u32>>,
    is_precompiled: bool,
}

impl Entry {
    fn new(described: ModuleImage, account: Option<Account>) -> Entry {
        let image = described.image.as_deref();
        let file_name = || described.module.path().file_name().unwrap_or_default().as_bytes().to_vec();
        let library_name = image.and_then(Image::soname).unwrap_or_else(file_name);
        let needed = image.map(Image::needed).unwrap_or_default();
        Entry {
            described,
            account,
            has_run_probed: false,
            library_name,
            needed,
            exports: OnceCell::new(),
            instrumented: None,
            copied: OnceCell::new(),
            methods: None,
            is_precompiled: false,
        }
    }
}

/// A key is an index here; only modules with a function in a call path get an id in the profile.
pub struct Modules {
    entries: Vec<Entry>,
    by_file: FxHashMap<Identity, u32>,
    by_mvid: FxHashMap<[u8; 16], u32>,
    /// By the device and inode of the copy.
    originals: FxHashMap<(u64, u64), (PathBuf, File)>,
    started_unix: i64,
}

impl Modules {
    pub fn new() -> Modules {
        let started_unix = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        let marker = |marker: Marker| ModuleImage::new(ModuleKind::Marker, marker.name().as_bytes(), None);
        let entries = [Marker::MorePaths, Marker::Truncated, Marker::Collector, Marker::Compiler];
        let entries = entries.map(|it| Entry::new(marker(it), None)).into();
        let (by_file, by_mvid, originals) = Default::default();
        Modules { entries, by_file, by_mvid, originals, started_unix }
    }

    pub fn note_copy(&mut self, copy: &Path, original: PathBuf, file: File, rights: &Rights) {
        if let Ok(copy) = copy.metadata() {
            // The sampler sees paths with their links resolved, and the two methods should agree.
            let is_same =
                |path: &PathBuf| path.metadata().ok().map(identity) == file.metadata().ok().map(identity);
            let path = rights.lend(|| fs::canonicalize(&original).ok().filter(is_same)).unwrap_or(original);
            self.originals.insert((copy.dev(), copy.ino()), (path, file));
        }
    }

    /// `None` if the file cannot be read.
    fn key_of(&mut self, pid: Pid, mapping: &Mapping) -> Option<u32> {
        let file = find::mapped_file(pid, mapping, self.started_unix)?;
        let identity = identity(file.metadata().ok()?);
        let original = self.originals.get(&(identity.0, identity.1));
        // The cache marks a copy as used by changing its times.
        let identity = original.map_or(Some(identity), |(_, file)| {
            file.metadata()
                .ok()
                .map(self::identity)
                .map(|(.., size, time, ns)| (identity.0, identity.1, size, time, ns))
        })?;
        if let Some(&key) = self.by_file.get(&identity) {
            return Some(key);
        }
        let rights = Rights::for_file(pid, Some(&file));
        let again = file.try_clone().ok();
        let loaded = Image::open(file).ok()?;
        let account = Account::read(&loaded);
        let (path, image) = match original {
            Some((path, file)) => {
                let image = file.try_clone().ok().and_then(|file| Image::open(file).ok());
                let is_same_build = |image: &Image| image.build_id() == loaded.build_id();
                (path.as_os_str().as_bytes(), image.filter(is_same_build).unwrap_or(loaded))
            }
            None => (find::original_path(mapping), loaded),
        };
        let mut described = ModuleImage::new(ModuleKind::File, path, Some(image));
        described.root = proc::has_other_mounts(pid).then(|| proc::path(pid, "root"));
        (described.rights, described.is_probed) = (rights, account.is_some());
        if described.is_probed {
            described.retain_if_quick();
        }
        let instrumented = again.filter(|_| account.is_some()).and_then(|file| Image::open(file).ok());
        self.entries.push(Entry { instrumented, ..Entry::new(described, account) });
        self.by_file.insert(identity, self.entries.len() as u32 - 1);
        Some(self.entries.len() as u32 - 1)
    }

    fn account(&self, key: u32) -> Option<&Account> {
        self.entries[key as usize].account.as_ref()
    }

    fn copied(&self, key: u32) -> Option<&Copied> {
        let entry = &self.entries[key as usize];
        entry.copied.get_or_init(|| Copied::read(entry.instrumented.as_ref()?)).as_ref()
    }

    fn is_runtime(&self, key: u32) -> bool {
        self.entries[key as usize].library_name == b"libvesper.so"
    }

    fn export(&self, key: u32, symbol: &[u8]) -> Option<Function> {
        let entry = &self.entries[key as usize];
        let exports = entry.exports.get_or_init(|| {
            let table = entry.described.image.as_ref().and_then(|image| image.dynamic_symbols().ok());
            let table = table.unwrap_or_default();
            let is_code = |kind| !matches!(kind, SymbolKind::File | SymbolKind::Other);
            let functions = table.symbols().filter(|symbol| is_code(symbol.kind));
            functions.filter_map(|symbol| Some((table.name(&symbol).to_vec(), symbol.address?.0))).collect()
        });
        Some(Function { module: key, address: *exports.get(symbol)? })
    }

    pub fn module(&self, key: u32) -> &Module {
        &self.entries[key as usize].described.module
    }

    pub fn name(&self, function: Function) -> String {
        let ModuleImage { module, image, rights, .. } = &self.entries[function.module as usize].described;
        image
            .clone()
            .map(|image| rights.lend(|| FunctionNames::new(image, module.path()).name(function.address)))
            .unwrap_or_default()
    }

    pub fn hand_over(&self, key: u32, id: u32) -> ModuleImage {
        self.entries[key as usize].described.hand_over(id)
    }

    /// A sanitizer finds its frames and names them by itself, from the original files.
    pub fn sanitizer_warning(&self) -> Option<Notice> {
        let is_sanitized =
            |entry: &&Entry| entry.described.image.as_ref().is_some_and(|image| image.has_leak_sanitizer());
        let name = self
            .entries
            .iter()
            .filter(|entry| entry.has_run_probed)
            .find(is_sanitized)?
            .described
            .module
            .name();
        Some(Notice::warning(format!(
            "{name} is built with a sanitizer, whose reports cannot name functions that have probes, and whose \
             suppressions may then not match. Profile a build without it."
        )))
    }

    /// Names take a while to find, so until the end functions go by their addresses.
    pub fn accounts(&self, with_names: bool) -> Vec<ProbedModule> {
        let describe = |entry: &Entry| {
            let (account, ModuleImage { module, image, rights, .. }) =
                (entry.account.as_ref()?, &entry.described);
            let image = image.clone().filter(|_| with_names && !account.unprobed.is_empty());
            let names =
                image.map(|image: Arc<Image>| rights.lend(|| FunctionNames::new(image, module.path())));
            let name = |address| match &names {
                Some(names) => rights.lend(|| names.name(address)),
                None => format!("{}+{address:#x}", module.name()),
            };
            let unprobed = account.unprobed.iter();
            Some(ProbedModule {
                path: module.path().to_string_lossy().into_owned(),
                probed: account.probed.len() as u32,
                small: account.small,
                excluded: account.excluded,
                was_precompiled: entry.is_precompiled,
                unprobed: unprobed
                    .map(|it| Unprobed { function: name(it.address), reason: it.reason.clone() })
                    .collect(),
            })
        };
        self.entries.iter().filter(|entry| entry.has_run_probed).filter_map(describe).collect()
    }
}

fn identity(file: Metadata) -> Identity {
    (file.dev(), file.ino(), file.len(), file.mtime(), file.mtime_nsec())
}
