use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use vesper_profile::Profile;

use crate::RecordError;

/// Leaves room for the number within the longest file name.
const MAX_STEM_CHARACTERS: usize = 60;

/// The file of a recording. It is claimed before the target starts, so that a bad path costs no run.
pub struct Output {
    path: PathBuf,
    file: File,
    is_new: bool,
}

impl Output {
    /// An older profile there stays whole until [`Output::begin`].
    pub fn named(path: &Path) -> Result<Output, RecordError> {
        let failed = |cause| RecordError::Output { path: path.to_owned(), cause };
        let old = fs::metadata(path).ok();
        let is_other_data =
            |old: &fs::Metadata| old.is_file() && old.len() > 0 && !vesper_profile::looks_like_profile(path);
        if old.as_ref().is_some_and(is_other_data) {
            return Err(RecordError::WouldOverwrite(path.to_owned()));
        }
        let file = File::options().write(true).create(true).truncate(false).open(path).map_err(failed)?;
        Ok(Output { path: path.to_owned(), file, is_new: old.is_none() })
    }

    /// `PROGRAM-N.vsp` in the working folder, numbered after the highest that is there.
    pub fn numbered(program: &str) -> Result<Output, RecordError> {
        let plain = |character: char| {
            if character.is_alphanumeric() || "._+-".contains(character) { character } else { '_' }
        };
        let name = program.rsplit('/').next().unwrap_or_default().trim_start_matches(['-', '.']);
        let stem: String = name.chars().take(MAX_STEM_CHARACTERS).map(plain).collect();
        let stem = if stem.is_empty() { "profile" } else { &stem };
        let number_of = |entry: fs::DirEntry| {
            entry
                .file_name()
                .to_str()?
                .strip_prefix(stem)?
                .strip_prefix('-')?
                .strip_suffix(".vsp")?
                .parse::<u32>()
                .ok()
        };
        let mut number = u64::from(
            fs::read_dir(".").into_iter().flatten().flatten().filter_map(number_of).max().unwrap_or(0),
        );
        loop {
            number += 1;
            let path = PathBuf::from(format!("{stem}-{number}.vsp"));
            match File::create_new(&path) {
                Ok(file) => return Ok(Output { path, file, is_new: true }),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(cause) => return Err(RecordError::Output { path, cause }),
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn begin(&self) -> io::Result<&File> {
        if self.is_regular() {
            self.file.set_len(0)?;
        }
        Ok(&self.file)
    }

    /// Replaces the appended updates with the same profile, packed as a whole.
    pub fn compact(&self, profile: &Profile) -> io::Result<()> {
        if !self.is_in_place() {
            File::create_new(&self.path)?;
        }
        vesper_profile::save(profile, &self.path)
    }

    /// A target that cleans its folder may have removed the file.
    pub fn is_in_place(&self) -> bool {
        self.path.exists()
    }

    /// For a recording that never began.
    pub fn abandon(self) {
        if self.is_new {
            let _ = fs::remove_file(&self.path);
        }
    }

    fn is_regular(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| metadata.is_file())
    }
}

/// Saves a profile whose own file could not be written, so that the run is not lost.
pub fn rescue(profile: &Profile) -> io::Result<PathBuf> {
    let mut file = tempfile::Builder::new().prefix("vesper-").suffix(".vsp").tempfile()?;
    vesper_profile::write(profile, &mut file)?;
    Ok(file.keep()?.1)
}
