//! Folders that a program may load code from, by the rule that an instrumented file applies to the runtime.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, StatVfsMountFlags};

const STICKY: u32 = 0o1000;

pub(crate) fn user() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Root's programs often drop to another user, and must still be able to load the runtime.
pub(crate) fn must_be_public() -> bool {
    user() == 0
}

/// The mode of a folder that Vesper makes, whatever the umask.
pub(crate) fn folder_mode() -> u32 {
    if must_be_public() { 0o755 } else { 0o700 }
}

/// Makes the folder if need be, and gives its path without links. Nothing is made under an unsafe folder.
///
/// An error is a phrase that can follow "because".
pub(crate) fn make(folder: &Path) -> io::Result<PathBuf> {
    let folder = std::path::absolute(folder)?;
    let existing = folder.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok());
    let existing = existing.unwrap_or(Path::new("/"));
    let missing = folder.strip_prefix(existing).map_err(io::Error::other)?;
    let mut real = existing.canonicalize()?;
    // The loader splits its lists at colons, and expands `$LIB` and its like.
    if real.join(missing).as_os_str().as_bytes().iter().any(|byte| b":$".contains(byte)) {
        return Err(io::Error::other("the loader cannot take a path with a colon or a dollar sign"));
    }
    real.ancestors().try_for_each(check)?;
    if rustix::fs::statvfs(&real)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
        return Err(io::Error::other("its file system is mounted noexec"));
    }
    for name in missing {
        real.push(name);
        match DirBuilder::new().mode(folder_mode()).create(&real) {
            Ok(()) => fs::set_permissions(&real, Permissions::from_mode(folder_mode()))?,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        check(&real)?;
    }
    let metadata = fs::symlink_metadata(&real)?;
    if metadata.uid() != user() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other(format!("{} is not yours alone", real.display())));
    }
    rustix::fs::access(&real, Access::WRITE_OK)?;
    Ok(real)
}

fn check(folder: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(folder)?;
    let fault = if !metadata.is_dir() {
        "is not a folder"
    } else if ![0, user()].contains(&metadata.uid()) {
        "belongs to another user"
    } else if metadata.mode() & 0o022 != 0 && metadata.mode() & STICKY == 0 {
        "can be written by other users"
    } else if must_be_public() && metadata.mode() & 0o011 != 0o011 {
        "is closed to the users that root's programs may become"
    } else {
        return Ok(());
    };
    Err(io::Error::other(format!("{} {fault}", folder.display())))
}

/// The folder of an XDG variable, or else this one in the home folder.
pub(crate) fn xdg(variable: &str, in_home: &str) -> Option<PathBuf> {
    let absolute = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    absolute(variable).or_else(|| Some(absolute("HOME")?.join(in_home)))
}

/// Folders of the user's own in the temporary ones, for when the usual place will not do.
pub(crate) fn temporary() -> Vec<PathBuf> {
    let named = std::env::var_os("TMPDIR").map(PathBuf::from).filter(|path| path.is_absolute());
    let parents =
        named.into_iter().chain(["/var/tmp".into(), "/tmp".into()]).filter(|parent| parent.is_dir());
    parents.map(|parent| parent.join(format!("vesper-{}", user()))).collect()
}
