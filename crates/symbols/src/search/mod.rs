//! Where the files that belong to a module are looked for.

mod managed;
mod profiled;

use std::cell::{OnceCell, RefCell};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use vesper_image::{AltLink, DebugLink, Image, ImageError};
use vesper_profile::Module;

use crate::problem::Problem;

const SYSTEM_DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Where a search may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Places {
    All,
    /// Only the symbol paths.
    Given,
}

/// The folders that the user named.
pub(crate) struct SymbolPaths {
    folders: Vec<PathBuf>,
    places: Places,
    /// The build id of each file directly in them, so that a file is found whatever its name.
    build_ids: OnceCell<Vec<(Vec<u8>, PathBuf)>>,
    /// The places tried, if anyone wants to know.
    log: Option<RefCell<Vec<Attempt>>>,
}

/// A place where a module's own file or its debug file was looked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    pub path: PathBuf,
    /// Such as "not found" or "another build".
    pub outcome: &'static str,
}

/// The search on behalf of one module.
pub(crate) struct Search<'a> {
    pub paths: &'a SymbolPaths,
    pub module: &'a Module,
    /// The root folder of a target in another mount namespace.
    pub root: Option<&'a Path>,
}

pub(crate) struct DebugFile {
    pub path: PathBuf,
    pub image: Image,
}

impl SymbolPaths {
    pub fn new(folders: Vec<PathBuf>) -> SymbolPaths {
        SymbolPaths { folders, places: Places::All, build_ids: OnceCell::new(), log: None }
    }

    pub fn with_places(self, places: Places) -> SymbolPaths {
        SymbolPaths { places, ..self }
    }

    pub fn with_log(self) -> SymbolPaths {
        SymbolPaths { log: Some(RefCell::default()), ..self }
    }

    pub fn take_log(&self) -> Vec<Attempt> {
        self.log.as_ref().map(RefCell::take).unwrap_or_default()
    }

    /// `outcome` holds if there is a file at all.
    fn note(&self, path: &Path, outcome: &'static str) {
        let Some(mut log) = self.log.as_ref().map(RefCell::borrow_mut) else { return };
        let attempt =
            Attempt { path: path.to_owned(), outcome: if path.exists() { outcome } else { "not found" } };
        if !log.contains(&attempt) {
            log.push(attempt);
        }
    }

    fn with_build_id(&self, build_id: &[u8]) -> impl Iterator<Item = PathBuf> {
        let known = self.build_ids.get_or_init(|| {
            let entries =
                self.folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
            let mut files: Vec<_> = entries.map(|entry| entry.path()).chain(self.folders.clone()).collect();
            files.sort();
            files.into_iter().filter_map(|path| Some((open(&path).ok()?.build_id().to_vec(), path))).collect()
        });
        known.iter().filter(move |(id, _)| !id.is_empty() && id == build_id).map(|(_, path)| path.clone())
    }

    fn joined(&self, name: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().map(move |folder| beneath(folder, name.as_ref()))
    }
}

impl Search<'_> {
    /// The module's own file, if the build that was recorded is still to be found.
    pub fn binary(&self) -> Option<Image> {
        let Module { build_id, file_size, modified_unix_ns, .. } = self.module;
        let is_same_build = |image: &Image| match build_id.is_empty() {
            true => {
                image.build_id().is_empty() && image.file_stamp() == Some((*file_size, *modified_unix_ns))
            }
            false => image.build_id() == build_id,
        };
        let mut candidates = self.own_places().chain(self.by_build_id(build_id, "", "executable"));
        candidates.find_map(|path| {
            let (image, outcome) = match open(&path) {
                Err(_) => (None, "unreadable"),
                Ok(image) if !is_same_build(&image) => (None, "another build"),
                Ok(image) if !image.holds_code() => (None, "no code"),
                Ok(image) => (Some(image), "the module's own file"),
            };
            self.paths.note(&path, outcome);
            image
        })
    }

    /// A file of the same build with DWARF or, failing that, with a symbol table.
    pub fn debug_file(&self, link: Option<&DebugLink>, problems: &mut Vec<Problem>) -> Option<DebugFile> {
        let (mut fallback, mut refusal) = (None, None);
        for path in self.debug_file_candidates(link) {
            let checked = self.check_debug_file(&path, link);
            let outcome = match &checked {
                Ok(Some(_)) => "symbols of this build",
                Ok(None) => "no symbols",
                Err(Problem::StaleDebugFile(_)) => "another build",
                Err(Problem::UncheckableDebugFile(_)) => "of an unknown build",
                Err(_) => "unreadable",
            };
            self.paths.note(&path, outcome);
            match checked {
                Ok(Some(image)) if image.section(".debug_info").is_some() => {
                    return Some(DebugFile { path, image });
                }
                Ok(Some(image)) => fallback = fallback.or(Some(DebugFile { path, image })),
                Ok(None) => {}
                Err(problem) => refusal = refusal.or(Some(problem)),
            }
        }
        problems.extend(refusal);
        fallback
    }

    /// The file that `dwz` made. A relative link counts from the real place of the file that holds it.
    pub fn alt_file(&self, link: &AltLink, holder: &Path) -> Option<Image> {
        let stated = holder.canonicalize().unwrap_or(holder.to_owned()).with_file_name(&link.path);
        let relocated = link.path.strip_prefix(SYSTEM_DEBUG_FOLDER).unwrap_or(&link.path);
        let candidates = (self.in_target(stated))
            .chain(self.paths.joined(relocated))
            .chain(self.by_build_id(&link.build_id, ".debug", "debuginfo"));
        candidates.filter_map(|path| open(&path).ok()).find(|image| image.build_id() == link.build_id)
    }

    /// Where a `.dwp` file may be. `holder` is the file with the skeleton units.
    pub fn package_candidates(&self, holder: &Path) -> Vec<PathBuf> {
        let name = self.file_name(".dwp");
        let beside_module = self.in_target(self.module.path().with_file_name(&name));
        let beside_holder = [holder.with_added_extension("dwp"), holder.with_file_name(&name)];
        let beside_holder = beside_holder.into_iter().filter(|_| self.paths.places == Places::All);
        beside_module.chain(beside_holder).chain(self.paths.joined(&name)).collect()
    }

    /// Where a `.dwo` file may be that the compiler wrote as `name` while in `build_folder`.
    pub fn split_unit_candidates(&self, build_folder: &Path, name: &Path) -> Vec<PathBuf> {
        let bare = name.file_name().unwrap_or_default();
        let module = self.module.path();
        let stated = [build_folder.join(name), module.with_file_name(name), module.with_file_name(bare)];
        let stated = stated.into_iter().flat_map(|path| self.in_target(path));
        stated.chain(self.paths.joined(name)).chain(self.paths.joined(bare)).collect()
    }

    fn debug_file_candidates(&self, link: Option<&DebugLink>) -> Vec<PathBuf> {
        let folder = self.module.path().parent().unwrap_or(Path::new(""));
        let mut candidates = self.by_build_id(&self.module.build_id, ".debug", "debuginfo");
        let usual = [self.file_name(".debug"), self.file_name(".dbg")].map(PathBuf::from);
        for name in link.map(|link| link.name.clone()).into_iter().chain(usual) {
            let beside = folder.join(&name);
            if folder.is_absolute() {
                let system = beneath(Path::new(SYSTEM_DEBUG_FOLDER), &beside);
                let places = [beside.clone(), folder.join(".debug").join(&name), system];
                candidates.extend(places.into_iter().flat_map(|path| self.in_target(path)));
            }
            candidates.extend(self.paths.joined(&name).chain(self.paths.joined(&beside)));
        }
        // A copy from before the program was stripped.
        candidates.extend(self.paths.joined(self.file_name("")).chain(self.paths.joined(self.module.path())));
        candidates
    }

    /// `Ok(None)` when there is no such file, or it has nothing to give.
    fn check_debug_file(&self, path: &Path, link: Option<&DebugLink>) -> Result<Option<Image>, Problem> {
        let unreadable = |error| Problem::UnreadableDebugFile(path.to_owned(), error);
        let image = match open(path) {
            Ok(image) => image,
            // A file with the module's bare name may well be the script that starts it.
            Err(ImageError::NotElf) if path.ends_with(self.file_name("")) => return Ok(None),
            Err(_) if !path.is_file() => return Ok(None),
            // A debuginfod cache's note that no server has the file.
            Err(_) if path.ends_with("debuginfo") && path.metadata().is_ok_and(|it| it.len() == 0) => {
                return Ok(None);
            }
            Err(error) => return Err(unreadable(error)),
        };
        if image.sections().is_empty() && !path.ends_with(self.file_name("")) {
            return Err(unreadable(ImageError::Damaged("section headers")));
        }
        if image.section(".debug_info").is_none() && image.section(".symtab").is_none() {
            return Ok(None);
        }
        let is_same_build = match link {
            _ if !self.module.build_id.is_empty() && !image.build_id().is_empty() => {
                image.build_id() == self.module.build_id
            }
            Some(link) => image.crc().map_err(unreadable)? == link.crc,
            None if !self.module.build_id.is_empty() => false,
            None if image.file_stamp() == Some((self.module.file_size, self.module.modified_unix_ns)) => true,
            None => return Err(Problem::UncheckableDebugFile(path.to_owned())),
        };
        if is_same_build { Ok(Some(image)) } else { Err(Problem::StaleDebugFile(path.to_owned())) }
    }

    /// In the layout of `.build-id` folders, with this suffix, and of a debuginfod cache, with this name.
    fn by_build_id(&self, build_id: &[u8], suffix: &str, cached_name: &str) -> Vec<PathBuf> {
        let hex = vesper_profile::hex(build_id);
        let Some((first, rest)) = hex.split_at_checked(2) else { return Vec::new() };
        let relative = format!(".build-id/{first}/{rest}{suffix}");
        (self.paths.joined(&relative))
            .chain(self.paths.joined(format!("{hex}/{cached_name}")))
            .chain(self.paths.with_build_id(build_id))
            .chain(self.in_target(Path::new(SYSTEM_DEBUG_FOLDER).join(&relative)))
            .collect()
    }

    fn own_places(&self) -> impl Iterator<Item = PathBuf> {
        (self.in_target(self.module.path().to_owned()))
            .chain(self.paths.joined(self.file_name("")))
            .chain(self.paths.joined(self.module.path()))
    }

    /// A path as the target would resolve it, then as Vesper does.
    pub fn in_target(&self, path: PathBuf) -> impl Iterator<Item = PathBuf> + use<> {
        let is_allowed = self.paths.places == Places::All;
        self.root.map(|root| beneath(root, &path)).into_iter().chain([path]).filter(move |_| is_allowed)
    }

    fn file_name(&self, suffix: &str) -> OsString {
        let mut name = self.module.path().file_name().unwrap_or_default().to_owned();
        name.push(suffix);
        name
    }
}

pub(crate) fn open(path: &Path) -> Result<Image, ImageError> {
    Image::open(File::open(regular(path)?)?)
}

pub(crate) fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    fs::read(regular(path)?)
}

/// Paths come from profiles and binaries. Opening a pipe would block, and opening a device can have effects.
fn regular(path: &Path) -> io::Result<&Path> {
    if fs::metadata(path)?.is_file() { Ok(path) } else { Err(io::Error::other("it is not a regular file")) }
}

fn beneath(folder: &Path, path: &Path) -> PathBuf {
    folder.join(path.strip_prefix("/").unwrap_or(path))
}
