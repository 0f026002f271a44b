//! The file's bytes, and how to replace them without losing anything.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use crate::error::Fault;
use crate::{FILE_NAME, ProjectError};

const MAX_BYTES: u64 = 1 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    /// `None` if there is no file yet.
    bytes: Option<Vec<u8>>,
    pub text: String,
}

impl Source {
    pub fn read(path: PathBuf) -> Result<Source, ProjectError> {
        let bytes = bytes_of(&path).map_err(|cause| ProjectError::Read { path: path.clone(), cause })?;
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes.as_deref().unwrap_or_default());
        if is_malformed {
            let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let fault = Fault { offset, cause: "the text is not UTF-8. Save the file as UTF-8".to_owned() };
            return Err(ProjectError::Mistake { path, mistake: fault.in_text(&text) });
        }
        Ok(Source { text: text.into_owned(), path, bytes })
    }

    pub fn exists(&self) -> bool {
        self.bytes.is_some()
    }

    /// Fails if the file is no longer what was read. A link to it, its owner and its permissions are kept.
    pub fn replace(&self, text: &str) -> Result<(), ProjectError> {
        let has_mark = self.bytes.as_ref().is_some_and(|bytes| bytes.starts_with(BYTE_ORDER_MARK.as_bytes()));
        let text = [if has_mark { BYTE_ORDER_MARK } else { "" }, &with_endings_of(&self.text, text)].concat();
        match self.write(text.as_bytes()) {
            Ok(true) => Ok(()),
            Ok(false) => Err(ProjectError::ChangedMeanwhile(FILE_NAME.to_owned())),
            Err(cause) => Err(ProjectError::Save { path: self.path.clone(), cause }),
        }
    }

    fn write(&self, bytes: &[u8]) -> io::Result<bool> {
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let folder = path.parent().unwrap_or(&path);
        let mut new = tempfile::Builder::new()
            .prefix(".vesper-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        if let Ok(old) = fs::metadata(&path) {
            // A rename would get past a file that was made read-only.
            File::options().append(true).open(&path)?;
            // Only root can give a file away.
            let _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
            new.as_file().set_permissions(old.permissions())?;
        }
        new.write_all(bytes)?;
        new.as_file().sync_all()?;
        // It keeps two Vespers apart, where the file system has locks.
        let _turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        let is_unchanged = bytes_of(&path)? == self.bytes;
        if is_unchanged {
            new.persist(&path)?;
        }
        Ok(is_unchanged)
    }
}

fn bytes_of(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(metadata) if metadata.len() > MAX_BYTES => Err(io::Error::other("it is past the limit of 1 MiB")),
        _ => {
            let mut bytes = Vec::new();
            File::open(path)?.read_to_end(&mut bytes).map(|_| Some(bytes))
        }
    }
}

/// Lines before and after the change end as they did, and those within it as most do.
fn with_endings_of(old: &str, new: &str) -> String {
    let usual = if old.matches("\r\n").count() * 2 > old.matches('\n').count() { "\r\n" } else { "\n" };
    let (old, new): (Vec<_>, Vec<_>) = (old.split_inclusive('\n').collect(), new.lines().collect());
    let is_same = |(old, new): &(&&str, &&str)| old.trim_end_matches(['\r', '\n']) == **new;
    let before = old.iter().zip(&new).take_while(|pair| is_same(pair) && pair.0.ends_with('\n')).count();
    let after = old[before..].iter().rev().zip(new[before..].iter().rev()).take_while(is_same).count();
    let changed: String = new[before..new.len() - after].iter().flat_map(|line| [line, usual]).collect();
    [old[..before].concat(), changed, old[old.len() - after..].concat()].concat()
}
