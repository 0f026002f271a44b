//! The variables that make a launched program, and all that it starts, run instrumented copies.

use std::ffi::{CStr, OsStr, OsString};
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use vesper_embedded::IDLE_AUDITOR_I386;
use vesper_protocol::message::MONITOR_VARIABLE;
use vesper_protocol::probes::RUNTIME_VARIABLE;

use crate::install::{AUDITOR_NAME, install};
use crate::trusted_folder::folder_mode;

/// The loader passes over a longer entry of `LD_AUDIT` in silence.
const LONGEST_ENTRY: usize = 254;

/// Each value that a loader on this machine may give `$PLATFORM`, and the folder that it should lead to.
const PLATFORMS: [(&str, &str); 4] = [("i586", "i686"), ("haswell", "."), ("xeon_phi", "."), ("x86_64", ".")];

/// What to set for the program, given what it would inherit.
///
/// `GLIBC_TUNABLES` is not among them: the auditor shows the loader a value of its own when it has to.
pub fn environment(
    auditor: &Path,
    runtime: &Path,
    monitor: &str,
    inherited: impl Fn(&str) -> Option<OsString>,
) -> Vec<(OsString, OsString)> {
    let name = |variable: &CStr| OsStr::from_bytes(variable.to_bytes()).to_owned();
    let has_platforms =
        PLATFORMS.iter().all(|(name, _)| auditor.with_file_name(name).join(AUDITOR_NAME).exists());
    let auditor = if has_platforms { in_platform_folder(auditor) } else { auditor.into() };
    vec![
        ("LD_AUDIT".into(), auditors(&auditor, &inherited("LD_AUDIT").unwrap_or_default())),
        (name(RUNTIME_VARIABLE), runtime.into()),
        (name(MONITOR_VARIABLE), monitor.into()),
    ]
}

/// Makes sure that every loader will take the installed auditor, or a stand-in, without a word.
///
/// An error is a phrase that can follow "because".
pub fn prepare_auditor(auditor: &Path) -> io::Result<()> {
    if in_platform_folder(auditor).as_os_str().len() > LONGEST_ENTRY {
        return Err(io::Error::other("its path is too long for the loader"));
    }
    // The auditor works without this, so a file system with no links will do.
    let _ = add_platforms(auditor);
    Ok(())
}

/// Gives 32-bit programs an auditor that does nothing. Their loader would complain of ours on standard error.
fn add_platforms(auditor: &Path) -> io::Result<()> {
    let unless_done = |result: io::Result<()>| match result {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        other => other,
    };
    let folder = auditor.with_file_name("i686");
    unless_done(fs::create_dir(&folder))?;
    fs::set_permissions(&folder, Permissions::from_mode(folder_mode()))?;
    install(&folder, AUDITOR_NAME, IDLE_AUDITOR_I386)?;
    PLATFORMS.iter().try_for_each(|(name, target)| unless_done(symlink(target, auditor.with_file_name(name))))
}

/// The path still leads to the auditor if a careless script expands `$PLATFORM` to nothing.
fn in_platform_folder(auditor: &Path) -> PathBuf {
    auditor.with_file_name("$PLATFORM").join(AUDITOR_NAME)
}

/// Ours goes first, so that it restarts the loader before the user's have run. An outer Vesper's is dropped.
fn auditors(ours: &Path, inherited: &OsStr) -> OsString {
    let is_users = |entry: &&[u8]| {
        Path::new(OsStr::from_bytes(entry)).file_name().is_some_and(|name| name != AUDITOR_NAME)
    };
    let mut entries = vec![ours.as_os_str().as_bytes()];
    entries.extend(inherited.as_bytes().split(|&byte| byte == b':').filter(is_users));
    OsString::from_vec(entries.join(&b':'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_auditors_are_kept_and_an_outer_vespers_is_not() {
        let inherited = |name: &str| match name {
            "LD_AUDIT" => Some("/outer/$PLATFORM/libvesper-audit.so::./mine.so:theirs.so".into()),
            _ => Some("outer".into()),
        };
        let variables = environment(
            Path::new("/none/libvesper-audit.so"),
            Path::new("/none/libvesper.so"),
            "a:b",
            inherited,
        );
        let expected = [
            ("LD_AUDIT", "/none/libvesper-audit.so:./mine.so:theirs.so"),
            ("VESPER_RUNTIME", "/none/libvesper.so"),
            ("VESPER_MONITOR", "a:b"),
        ];
        assert_eq!(variables, expected.map(|(name, value)| (name.into(), value.into())));
    }
}
