//! The programs that a folder's build system makes.

mod cargo;
mod cmake;
mod dotnet;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::project::is_shared;

/// Bounds a search that starts in a home folder.
const MOST_FOLDERS: usize = 2000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Program {
    pub name: String,
    /// Such as `Cargo example`.
    pub origin: &'static str,
    /// Absolute. It need not be there yet.
    pub path: PathBuf,
    /// To be run in the project's folder.
    pub build: Vec<Vec<String>>,
    /// An ASP.NET service runs in this folder, where its settings and pages are.
    pub content_root: Option<PathBuf>,
}

/// Those of `here`, or else of the nearest folder above it that has any. `base` is the project's folder.
pub(crate) fn find(here: &Path, base: &Path) -> Vec<Program> {
    let is_marked = |folder: &&Path| {
        folder.join("Cargo.toml").exists() || folder.join("CMakeLists.txt").exists() || dotnet::is_in(folder)
    };
    let of = |folder| {
        [cargo::programs(folder, base), cmake::programs(folder, base), dotnet::programs(folder, base)]
    };
    // Whoever left a project in /tmp would choose what the first answer builds and runs.
    let above = here.ancestors().skip(1).take_while(|folder| !is_shared(folder));
    let folders = std::iter::once(here).chain(above.filter(is_marked));
    folders.map(|folder| of(folder).concat()).find(|programs| !programs.is_empty()).unwrap_or_default()
}

/// From `base` if it lies beneath that, so that the project can be moved.
pub(crate) fn relative(path: &Path, base: &Path) -> String {
    match path.strip_prefix(base).unwrap_or(path).components().collect::<PathBuf>().display().to_string() {
        text if text.is_empty() => ".".to_owned(),
        text => text,
    }
}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

/// The shallowest first, down to `depth` folders. Hidden folders and those in `skipped` are left out.
fn files_under(folder: &Path, depth: usize, skipped: &[&str]) -> Vec<PathBuf> {
    let (mut files, mut level, mut allowance) = (Vec::new(), vec![folder.to_owned()], MOST_FOLDERS);
    for _ in 0..=depth {
        level.truncate(allowance);
        allowance -= level.len();
        let mut entries: Vec<_> = level.drain(..).flat_map(fs::read_dir).flatten().flatten().collect();
        entries.sort_by_key(fs::DirEntry::path);
        for entry in entries {
            let name = entry.file_name().display().to_string();
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                true if name.starts_with('.') || skipped.contains(&name.as_str()) => {}
                true => level.push(entry.path()),
                false => files.push(entry.path()),
            }
        }
    }
    files
}

fn text_of(file: &Path) -> Option<String> {
    Some(encoding_rs::UTF_8.decode(&fs::read(file).ok()?).0.into_owned())
}
