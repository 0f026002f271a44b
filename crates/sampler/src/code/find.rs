//! Finding the bytes behind a mapping, when its path may by now name another file or none.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use vesper_kernel::proc::{self, Mapping};
use vesper_kernel::rights::Rights;
use vesper_kernel::{Pid, memory};

const DELETED: &[u8] = b" (deleted)";
const MAX_REBUILT_IMAGE: u64 = 1 << 30;
pub const HEADER_LENGTH: usize = 1024;

pub fn original_path(mapping: &Mapping) -> &[u8] {
    mapping.path.strip_suffix(DELETED).unwrap_or(&mapping.path)
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or_default()
}

/// Enough to tell what kind of file it is.
pub fn start_of(file: &File) -> Vec<u8> {
    let mut start = vec![0; HEADER_LENGTH];
    let length = file.read_at(&mut start, 0).unwrap_or(0);
    start.truncate(length);
    start
}

/// Opens the very file that is mapped. `since_unix` is a time before the mapping was seen.
pub fn mapped_file(tid: Pid, mapping: &Mapping, since_unix: i64) -> Option<File> {
    mapped_file_as(&Rights::of_target(tid), tid, mapping, since_unix)
}

/// The same, for a caller that knows the rights of a thread that may be gone.
pub fn mapped_file_as(rights: &Rights, tid: Pid, mapping: &Mapping, since_unix: i64) -> Option<File> {
    let path = Path::new(OsStr::from_bytes(&mapping.path));
    let inside = proc::path(tid, "root").join(path.strip_prefix("/").unwrap_or(path));
    let by_range = proc::path(tid, &format!("map_files/{:x}-{:x}", mapping.range.start, mapping.range.end));
    let same_inode = |metadata: &Metadata| metadata.ino() == mapping.inode;
    // Overlay and network file systems may give `stat` another inode number than the mapping's.
    let untouched = |metadata: &Metadata| metadata.ctime() < since_unix;
    // The target can make its path lead anywhere, but not the kernel's links to what it has mapped.
    (rights.lend(|| [&inside, path].into_iter().find_map(|path| open_if(path, same_inode))))
        .or_else(|| [proc::path(tid, "exe"), by_range].iter().find_map(|link| open_if(link, same_inode)))
        .or_else(|| rights.lend(|| open_if(&inside, untouched)))
}

/// Looks before it opens, since opening a device or a pipe can have effects.
fn open_if(path: &Path, accept: impl Fn(&Metadata) -> bool) -> Option<File> {
    let acceptable = |metadata: Metadata| metadata.is_file() && accept(&metadata);
    let file = fs::metadata(path).is_ok_and(acceptable).then(|| File::open(path).ok())??;
    file.metadata().is_ok_and(acceptable).then_some(file)
}

/// The loaded parts of an ELF file that cannot be opened, read from the process and put at their offsets.
pub fn rebuilt_from_memory(tid: Pid, mapping: &Mapping) -> Option<Vec<u8>> {
    let mut parts = proc::maps(tid).ok()?;
    parts.retain(|part| (part.device, part.inode) == (mapping.device, mapping.inode));
    header(tid, parts.iter().find(|part| part.offset == 0)?.range.start)
        .starts_with(b"\x7fELF")
        .then_some(())?;
    let end = |part: &Mapping| part.offset.saturating_add(part.range.end - part.range.start);
    let mut bytes = vec![0; parts.iter().map(end).max().filter(|&end| end <= MAX_REBUILT_IMAGE)? as usize];
    for part in &parts {
        memory::read(tid, part.range.start, &mut bytes[part.offset as usize..end(part) as usize]);
    }
    Some(bytes)
}

/// The start of a loaded file. It holds the program headers and the build id.
pub fn header(tid: Pid, address: u64) -> Vec<u8> {
    memory::read_to_vec(tid, address, HEADER_LENGTH)
}
