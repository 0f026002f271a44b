//! The symbolic links by which Vesper answers to the classic names.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Tool;

#[derive(Debug, thiserror::Error)]
#[error("cannot make {}: {source}. Name a folder that you can write to, such as ~/.local/bin", path.display())]
pub struct LinkError {
    path: PathBuf,
    source: io::Error,
}

#[derive(Debug, Default)]
pub struct Installed {
    pub links: usize,
    /// Names that something else has, which were left alone.
    pub taken: Vec<String>,
}

/// Links every usual spelling of every tool to `binary`.
pub fn install(folder: &Path, binary: &Path) -> Result<Installed, LinkError> {
    fs::create_dir_all(folder).map_err(|source| LinkError { path: folder.into(), source })?;
    let mut installed = Installed::default();
    for name in Tool::ALL.into_iter().flat_map(Tool::spellings) {
        let path = folder.join(&name);
        match link(&path, binary) {
            Ok(()) => installed.links += 1,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => installed.taken.push(name),
            Err(source) => return Err(LinkError { path, source }),
        }
    }
    Ok(installed)
}

fn link(path: &Path, binary: &Path) -> io::Result<()> {
    match fs::read_link(path) {
        Ok(target) if target == binary => return Ok(()),
        // An earlier install, from another place.
        Ok(target) if target.is_absolute() && target.ends_with("vesper") => fs::remove_file(path)?,
        _ => {}
    }
    symlink(binary, path)
}
