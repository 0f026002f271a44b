use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file that takes its name only once it is whole, so that a full disk or a kill leaves what was there.
pub struct Replacement {
    draft: NamedTempFile,
    path: PathBuf,
}

impl Replacement {
    /// An old file's permissions and symbolic links are kept, and under root its owner.
    pub fn of(path: &Path) -> io::Result<Replacement> {
        let is_there = path.symlink_metadata().is_ok();
        let old = is_there.then(|| path.metadata()).transpose()?;
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
        }
        let path = if is_there { path.canonicalize()? } else { std::path::absolute(path)? };
        let draft = tempfile::Builder::new()
            .prefix(".vesper-")
            .permissions(Permissions::from_mode(if is_there { 0o600 } else { 0o666 }))
            .tempfile_in(path.parent().unwrap_or(&path))
            // Its own message names the temporary file.
            .map_err(|error| error.kind())?;
        if let Some(old) = old {
            // Only root can give a file away.
            let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
            draft.as_file().set_permissions(old.permissions())?;
        }
        Ok(Replacement { draft, path })
    }

    pub fn file(&self) -> &File {
        self.draft.as_file()
    }

    /// For what cannot be made again. A network's disk may tell only now that it is full.
    pub fn sync_and_commit(self) -> io::Result<()> {
        self.file().sync_data()?;
        self.commit()
    }

    pub fn commit(self) -> io::Result<()> {
        Ok(self.draft.persist(&self.path).map(drop)?)
    }

    /// Also for a file that is mounted by itself, as into a container, which can only be written over.
    pub fn commit_or_copy(self) -> io::Result<()> {
        match self.draft.persist(&self.path) {
            Err(mut failure) if failure.error.kind() == ErrorKind::ResourceBusy => {
                failure.file.rewind()?;
                io::copy(&mut failure.file, &mut File::create(&self.path)?).map(drop)
            }
            outcome => Ok(outcome.map(drop)?),
        }
    }
}

impl Write for Replacement {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
