use std::fs;
use std::path::{Path, PathBuf};

/// Leaves room for the number within the longest file name.
const MAX_STEM_CHARACTERS: usize = 60;

/// The profiles `NAME-N.vsp` of one folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Series {
    folder: PathBuf,
    stem: String,
}

impl Series {
    /// `name` may be a program's path, or any text.
    pub fn new(folder: &Path, name: &str) -> Series {
        let plain = |character: char| {
            if character.is_alphanumeric() || "._+-".contains(character) { character } else { '_' }
        };
        let name = name.rsplit('/').next().unwrap_or_default().trim_start_matches(['-', '.']);
        let stem: String = name.chars().take(MAX_STEM_CHARACTERS).map(plain).collect();
        Series { folder: folder.to_owned(), stem: if stem.is_empty() { "profile".to_owned() } else { stem } }
    }

    pub(crate) fn here(name: &str) -> Series {
        Series::new(Path::new(""), name)
    }

    /// Goes by the file's name alone.
    pub fn number_of(&self, file: &Path) -> Option<u32> {
        let rest = file.file_name()?.to_str()?.strip_prefix(&self.stem)?;
        rest.strip_prefix('-')?.strip_suffix(".vsp")?.parse().ok()
    }

    pub(crate) fn last_number(&self) -> u64 {
        let entries = fs::read_dir(self.folder.join(".")).into_iter().flatten().flatten();
        entries.filter_map(|entry| self.number_of(&entry.path())).max().unwrap_or(0).into()
    }

    pub(crate) fn path(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{}-{number}.vsp", self.stem))
    }
}
