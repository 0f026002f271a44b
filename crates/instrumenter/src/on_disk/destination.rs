use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use vesper_kernel::inode::Inode;
use vesper_rewriter::{Account, Refusal};

use super::claim::Claim;
use super::{DiskError, LOST_ATTRIBUTES, attributes, backup_of};
use crate::install::fill;
use crate::original::Original;

/// Where an instrumented file goes.
pub(super) enum Destination {
    /// Over the original, which is kept beside it.
    InPlace(PathBuf),
    Elsewhere(PathBuf),
}

/// The whole new file, under a temporary name beside its destination.
pub(super) struct Draft {
    file: NamedTempFile,
    lost_attributes: Vec<String>,
}

impl Destination {
    /// Fails where writing one would lose something.
    pub fn for_all(inputs: &[Original], folder: Option<&Path>) -> Result<Vec<Destination>, DiskError> {
        let mut destinations: Vec<Destination> = Vec::new();
        for input in inputs {
            let bytes = input.read().map_err(DiskError::reading(&input.path))?;
            if let Some(refusal) = Refusal::of(&bytes) {
                return Err(DiskError::Refused { path: input.path.clone(), refusal });
            }
            let destination = match folder {
                None => in_place(input)?,
                Some(folder) => elsewhere(folder.join(input.path.file_name().unwrap_or_default()), inputs)?,
            };
            if destinations.iter().any(|earlier| earlier.path() == destination.path()) {
                return Err(DiskError::OutputClash(destination.path().to_owned()));
            }
            destinations.push(destination);
        }
        Ok(destinations)
    }

    pub fn path(&self) -> &Path {
        let (Destination::InPlace(path) | Destination::Elsewhere(path)) = self;
        path
    }

    pub fn backup(&self) -> Option<PathBuf> {
        matches!(self, Destination::InPlace(_)).then(|| backup_of(self.path()))
    }

    pub fn draft(&self, input: &Original, bytes: &[u8]) -> Result<Draft, DiskError> {
        let write = || {
            let file = draft_beside(self.path())?;
            let lost_attributes = match self {
                Destination::InPlace(_) => fill(file.as_file(), bytes, 0o600)
                    .and_then(|()| attributes::carry_over(input, file.as_file()))?,
                Destination::Elsewhere(_) => {
                    fill(file.as_file(), bytes, input.metadata.mode() & 0o777).map(|()| Vec::new())?
                }
            };
            file.as_file().sync_all()?;
            Ok(Draft { file, lost_attributes })
        };
        write().map_err(DiskError::writing(self.path()))
    }

    /// Gives the draft its name, and returns any warnings.
    pub fn commit(&self, input: &Original, draft: Draft) -> Result<Vec<String>, DiskError> {
        let (path, warnings) = (self.path(), self.warnings(input, &draft));
        // A program cannot be run while it is open for writing.
        let draft = draft.file.into_temp_path();
        let renamed = match self {
            Destination::InPlace(_) => {
                let _claim = Claim::on(input)?;
                let is_new = self.back_up(input)?;
                draft.persist(path).inspect_err(|_| drop(is_new.then(|| fs::remove_file(backup_of(path)))))
            }
            Destination::Elsewhere(_) if is_earlier_result(path) => draft.persist(path),
            Destination::Elsewhere(_) => draft.persist_noclobber(path),
        };
        renamed.map(|()| warnings).map_err(|failure| DiskError::writing(path)(failure.error))
    }

    /// The backup is the very file where it can be, so that undoing restores its links and all its attributes.
    /// False if there was one already.
    fn back_up(&self, input: &Original) -> Result<bool, DiskError> {
        let backup = backup_of(self.path());
        if has_backup(input, self.path())? {
            return Ok(false);
        }
        if fs::hard_link(&input.real_path, &backup).is_err() {
            let bytes = input.read().map_err(DiskError::reading(&input.path))?;
            let copy = self.draft(input, &bytes)?.file;
            copy.persist_noclobber(&backup).map_err(|failure| DiskError::writing(&backup)(failure.error))?;
        }
        Ok(true)
    }

    fn warnings(&self, input: &Original, draft: &Draft) -> Vec<String> {
        let (path, mut warnings) = (self.path().display(), Vec::new());
        if !draft.lost_attributes.is_empty() {
            let lost = draft.lost_attributes.join(", ");
            warnings.push(format!("{LOST_ATTRIBUTES} {path} the original's {lost}."));
        }
        match self {
            Destination::InPlace(_) => {
                let is_backup_linked = Inode::at(backup_of(self.path())) == Some(input.stamp().inode);
                if input.metadata.nlink() > 1 + u64::from(is_backup_linked) {
                    warnings.push(format!("The other hard links to {path} still lead to the original."));
                }
                if let Some(reason) = input.privilege() {
                    warnings.push(format!("{path} is not recorded when it gains rights, because {reason}."));
                }
            }
            Destination::Elsewhere(_) if input.image().is_ok_and(|image| image.searches_own_folder()) => {
                warnings.push(format!(
                    "{path} looks for libraries relative to its own folder ($ORIGIN). Put them there too, or set \
                     LD_LIBRARY_PATH."
                ));
            }
            Destination::Elsewhere(_) => {}
        }
        warnings
    }
}

pub(super) fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Its own message names the temporary file.
    tempfile::Builder::new().prefix(".vesper-").tempfile_in(folder).map_err(|error| error.kind().into())
}

fn in_place(input: &Original) -> Result<Destination, DiskError> {
    let path = input.resolved_path();
    if path.extension().is_some_and(|extension| extension == "orig") && path.with_extension("").exists() {
        return Err(DiskError::IsBackup(path.to_owned()));
    }
    has_backup(input, path)?;
    Ok(Destination::InPlace(path.to_owned()))
}

/// Fails if something else has the backup's name.
fn has_backup(input: &Original, path: &Path) -> Result<bool, DiskError> {
    let backup = backup_of(path);
    let is_identical = || Ok(fs::read(&backup)? == input.read()?);
    match fs::symlink_metadata(&backup) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(DiskError::writing(&backup)(error)),
        Ok(found) if found.is_file() && found.len() == input.metadata.len() => {
            match is_identical().map_err(DiskError::reading(&backup))? {
                true => Ok(true),
                false => Err(DiskError::BackupInTheWay(path.to_owned())),
            }
        }
        Ok(_) => Err(DiskError::BackupInTheWay(path.to_owned())),
    }
}

fn elsewhere(path: PathBuf, inputs: &[Original]) -> Result<Destination, DiskError> {
    if inputs.iter().any(|input| Inode::at(&path) == Some(input.stamp().inode)) {
        Err(DiskError::OutputIsInput(path))
    } else if path.symlink_metadata().is_ok() && !is_earlier_result(&path) {
        Err(DiskError::OutputIsForeign(path))
    } else {
        Ok(Destination::Elsewhere(path))
    }
}

/// One with a backup was instrumented in place, and is somebody's program.
fn is_earlier_result(path: &Path) -> bool {
    let is_instrumented = |file: Original| file.image().is_ok_and(|image| Account::is_in(&image));
    !path.is_symlink() && !backup_of(path).exists() && Original::open(path).is_ok_and(is_instrumented)
}
