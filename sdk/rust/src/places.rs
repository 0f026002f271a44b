//! Where the runtime may be loaded from.

use std::env;
use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const FILE: &str = "libvesper.so";
const WRITABLE_BY_OTHERS: u32 = 0o022;
const STICKY: u32 = 0o1000;

/// The runtimes that are there and that no other unprivileged user could have put there, best first.
pub fn trusted(user: u32) -> impl Iterator<Item = CString> {
    let installed = folders(user).into_iter().map(|folder| folder.join(FILE));
    absolute("VESPER_RUNTIME").into_iter().chain(installed).filter_map(move |path| check(&path, user))
}

/// Where Vesper installs it for this user, and then for root, whose session may admit this user.
fn folders(user: u32) -> Vec<PathBuf> {
    let home = absolute("HOME").map(|home| home.join(".local/share"));
    let temporary = |user: u32| {
        let parents = absolute("TMPDIR").into_iter().chain(["/var/tmp".into(), "/tmp".into()]);
        parents.map(move |parent| parent.join(format!("vesper-{user}")))
    };
    let own = absolute("XDG_DATA_HOME").into_iter().chain(home).map(|data| data.join("vesper"));
    let roots = ["/root/.local/share/vesper", "/var/lib/vesper"].map(PathBuf::from);
    let own_temporary = (user != 0).then(|| temporary(user)).into_iter().flatten();
    own.chain(own_temporary).chain(roots).chain(temporary(0)).collect()
}

fn absolute(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// The path without links, if it can be trusted.
fn check(path: &Path, user: u32) -> Option<CString> {
    let real = path.canonicalize().ok().filter(|real| real.is_file())?;
    let is_safe = |part: &Path| {
        part.symlink_metadata().is_ok_and(|found| {
            let is_guarded = found.is_symlink() || found.is_dir() && found.mode() & STICKY != 0;
            [0, user].contains(&found.uid()) && (is_guarded || found.mode() & WRITABLE_BY_OTHERS == 0)
        })
    };
    path.ancestors().chain(real.ancestors()).all(is_safe).then_some(())?;
    // The loader would expand `$LIB` and its like.
    CString::new(real.into_os_string().into_vec()).ok().filter(|real| !real.as_bytes().contains(&b'$'))
}
