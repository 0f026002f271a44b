use std::fs::{File, FileTimes, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};

use crate::original::Original;

/// The kernel's limit on a list of names, and on a value.
const LONGEST_XATTR: usize = 64 << 10;
const ACCESS_LIST: &str = "system.posix_acl_access";

/// Gives a file that is to stand in for the original all its attributes. Returns those that were denied.
pub(super) fn carry_over(original: &Original, file: &File) -> io::Result<Vec<String>> {
    let (metadata, mut lost) = (&original.metadata, Vec::new());
    let mut mode = metadata.mode() & 0o7777;
    // The owner goes first, since a change of it clears set-uid bits and capabilities.
    if fchown(file, Some(metadata.uid()), None).is_err() {
        mode &= !0o4000;
        lost.push("owner".to_owned());
    }
    if fchown(file, None, Some(metadata.gid())).is_err() {
        // The new group gets no more than everyone has.
        mode = mode & !0o2070 | (mode & 0o007) << 3;
        lost.push("group".to_owned());
    }
    lost.extend(carry_extended(original, file));
    file.set_permissions(Permissions::from_mode(mode))?;
    // A build tool must come to the same verdict about it as before.
    file.set_times(FileTimes::new().set_modified(metadata.modified()?))?;
    Ok(lost)
}

fn carry_extended(original: &Original, file: &File) -> Vec<String> {
    let (mut list, mut value) = (vec![0; LONGEST_XATTR], vec![0; LONGEST_XATTR]);
    let length = flistxattr(&original.file, &mut list[..]).unwrap_or(0);
    // Signatures are of the old content.
    let is_kept = |name: &&[u8]| !matches!(*name, b"" | b"security.ima" | b"security.evm");
    let mut names: Vec<&[u8]> = list[..length].split(|&byte| byte == 0).filter(is_kept).collect();
    // An access list goes last, since it can take away the right to set the others.
    names.sort_by_key(|&name| name == ACCESS_LIST.as_bytes());
    // The folder may have handed one down.
    fremovexattr(file, ACCESS_LIST).ok();
    let mut carry = |name: &[u8]| {
        let length = fgetxattr(&original.file, name, &mut value[..])?;
        fsetxattr(file, name, &value[..length], XattrFlags::empty())
    };
    let denied = names.into_iter().filter(|name| carry(name).is_err());
    denied.map(|name| format!("attribute {}", String::from_utf8_lossy(name))).collect()
}
