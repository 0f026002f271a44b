//! Writes files that programs load, so that none is ever seen half written.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit};

pub(crate) const RUNTIME_NAME: &str = "libvesper.so";
pub(crate) const AUDITOR_NAME: &str = "libvesper-audit.so";

/// Puts one of Vesper's libraries in a trusted folder, unless it is there already.
pub(crate) fn install(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    const MODE: u32 = 0o644;
    let path = folder.join(name);
    let is_plain =
        path.symlink_metadata().is_ok_and(|found| found.is_file() && found.mode() & 0o7777 == MODE);
    if !is_plain || fs::read(&path).ok().as_deref() != Some(bytes) {
        let file = tempfile::Builder::new().prefix(".vesper-").tempfile_in(folder)?;
        fill(file.as_file(), bytes, MODE)?;
        file.persist(&path)?;
    }
    Ok(path)
}

pub(crate) fn fill(mut file: &File, bytes: &[u8], mode: u32) -> io::Result<()> {
    // Passing the limit would raise a fatal signal.
    if getrlimit(Resource::Fsize).current.is_some_and(|limit| limit < bytes.len() as u64) {
        return Err(io::Error::other("the file would pass the size limit of ulimit -f"));
    }
    file.write_all(bytes)?;
    file.set_permissions(Permissions::from_mode(mode))
}
