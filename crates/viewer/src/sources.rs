//! Reading the source that a profile names. A profile can name any file, so only some folders are open to it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use vesper_analysis::LineRow;
use vesper_profile::{Profile, Run};
use vesper_render::{SourceText, Sources};

use crate::Failure;

/// SQLite's single source file has 9 MB.
const LARGEST_FILE: u64 = 16 << 20;

/// The most segments of a path that are tried as its place in a moved tree.
const LONGEST_SUFFIX: usize = 32;

/// Every crate has a `src/lib.rs`, so a library's file must agree in more than that.
const SHORTEST_LIBRARY_SUFFIX: usize = 3;

pub struct SourceFolders {
    /// With links resolved. Those that the user named come first.
    folders: Vec<PathBuf>,
}

impl SourceFolders {
    pub fn new(working_folder: Option<PathBuf>, named: &[PathBuf]) -> Result<SourceFolders, Failure> {
        let mut folders = Vec::new();
        for folder in named {
            let refusal = |reason: String| Failure(format!("--source-path {}: {reason}", folder.display()));
            let resolved = folder.canonicalize().map_err(|error| refusal(error.to_string()))?;
            if !resolved.is_dir() {
                return Err(refusal("it is not a folder".to_owned()));
            }
            folders.push(resolved);
        }
        folders.extend(working_folder.and_then(|folder| folder.canonicalize().ok()));
        Ok(SourceFolders { folders })
    }

    pub fn read(&self, rows: &[LineRow], run: &Run, warnings: &mut Vec<String>) -> Sources {
        let mut is_mine: BTreeMap<&str, bool> = BTreeMap::new();
        for (row, file) in rows.iter().filter_map(|row| Some((row, row.file?))) {
            *is_mine.entry(file).or_default() |=
                row.row.function.is_mine() && row.row.function.file.is_none_or(|own| own == file);
        }
        self.read_files(is_mine, run, warnings, |_| true)
    }

    /// Reads only `file`. The profile's other files of that name have a say in which one it is.
    pub(crate) fn read_one(
        &self,
        file: &str,
        rows: &[LineRow],
        profile: &Profile,
        warnings: &mut Vec<String>,
    ) -> Option<SourceText> {
        let is_mine =
            rows.iter().any(|line| line.row.function.is_mine() && line.row.function.file == Some(file));
        let alike = profile
            .symbols
            .files
            .iter()
            .filter(|other| Path::new(other).file_name() == Path::new(file).file_name());
        let files = alike.map(|other| (other.as_str(), is_mine)).collect();
        self.read_files(files, &profile.run, warnings, |other| other == file).remove(file)
    }

    fn read_files(
        &self,
        is_mine: BTreeMap<&str, bool>,
        run: &Run,
        warnings: &mut Vec<String>,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Sources {
        let mut found: Vec<(usize, &str, PathBuf)> = Vec::new();
        for (file, is_mine) in is_mine {
            found
                .extend(self.find(Path::new(file), is_mine).map(|(agreement, path)| (agreement, file, path)));
        }
        // Where `a/util.c` and `b/util.c` both lead to one file, it is the one that agrees with it more.
        found.sort_by_key(|&(agreement, ..)| Reverse(agreement));
        let mut best = HashMap::new();
        found.retain(|(agreement, _, path)| *best.entry(path.clone()).or_insert(*agreement) == *agreement);

        let recorded = UNIX_EPOCH + Duration::from_nanos(run.started_unix_ns.saturating_add(run.duration_ns));
        let mut sources = Sources::new();
        for (_, file, path) in found.into_iter().filter(|(_, file, _)| is_wanted(file)) {
            match read_bounded(&path) {
                Ok(bytes) => {
                    if path
                        .metadata()
                        .and_then(|metadata| metadata.modified())
                        .is_ok_and(|modified| modified > recorded)
                    {
                        warnings.push(format!(
                            "{} is newer than the profile, so its lines may have moved.",
                            path.display()
                        ));
                    }
                    sources.insert(file.to_owned(), SourceText::new(path, &bytes));
                }
                Err(error) => warnings.push(format!("{} is not shown: {error}.", path.display())),
            }
        }
        sources
    }

    /// The file itself, or else the longest end of its path that a folder holds; and how many segments agree.
    fn find(&self, file: &Path, is_mine: bool) -> Option<(usize, PathBuf)> {
        if let Some(path) = self.allowed(file).filter(|_| file.is_absolute()) {
            return Some((usize::MAX, path));
        }
        let segments: Vec<Component> = file.components().filter(|part| *part != Component::RootDir).collect();
        let shortest = if is_mine { 1 } else { SHORTEST_LIBRARY_SUFFIX };
        (shortest..=segments.len().min(LONGEST_SUFFIX)).rev().find_map(|length| {
            let suffix: PathBuf = segments[segments.len() - length..].iter().collect();
            Some((length, self.folders.iter().find_map(|folder| self.allowed(&folder.join(&suffix)))?))
        })
    }

    fn allowed(&self, path: &Path) -> Option<PathBuf> {
        let resolved = path.canonicalize().ok().or_else(|| with_true_bytes(path)?.canonicalize().ok())?;
        (self.folders.iter().any(|folder| resolved.starts_with(folder)) && resolved.is_file())
            .then_some(resolved)
    }
}

/// A profile has U+FFFD for the bytes of a path that are not UTF-8. Each folder must have just one name that fits.
fn with_true_bytes(path: &Path) -> Option<PathBuf> {
    let mut found = PathBuf::new();
    for segment in path {
        let Some(text) = segment.to_str().filter(|text| text.contains(char::REPLACEMENT_CHARACTER)) else {
            found.push(segment);
            continue;
        };
        let names = found.read_dir().ok()?.flatten().map(|entry| entry.file_name());
        let [name] =
            <[_; 1]>::try_from(Vec::from_iter(names.filter(|it| it.to_string_lossy() == text))).ok()?;
        found.push(name);
    }
    Some(found)
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_FILE >> 20)));
    }
    Ok(bytes)
}
