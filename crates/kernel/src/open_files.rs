//! What another process's descriptors stand for. Only [`reopen`] opens one, or waits for a file system.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, StatxFlags};

use crate::rights::Rights;
use crate::{Pid, proc};

/// The size of the table of descriptors that a shell's child starts with.
const SMALL_TABLE: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Also a folder or a disk.
    File,
    Socket,
    Pipe,
    Terminal,
    /// An eventfd, a timerfd, an epoll instance and the like.
    Notifier,
    Device,
}

/// The links in `/proc` of the descriptors whose names begin with `prefix`.
pub fn named(pid: Pid, prefix: &[u8]) -> impl Iterator<Item = PathBuf> {
    let links =
        std::fs::read_dir(proc::path(pid, "fd")).into_iter().flatten().flatten().map(|entry| entry.path());
    links.filter(|link| {
        std::fs::read_link(link).is_ok_and(|name| name.as_os_str().as_bytes().starts_with(prefix))
    })
}

pub fn has_pidfd(pid: Pid) -> bool {
    named(pid, b"anon_inode:[pidfd]").next().is_some()
}

pub fn kind(tid: Pid, descriptor: i32) -> Option<Kind> {
    let path = proc::path(tid, &format!("fd/{descriptor}"));
    let status = rustix::fs::statx(CWD, &path, AtFlags::STATX_DONT_SYNC, StatxFlags::TYPE).ok()?;
    let is_anonymous = || std::fs::read_link(&path).is_ok_and(|name| name.is_relative());
    Some(match FileType::from_raw_mode(status.stx_mode.into()) {
        FileType::Socket => Kind::Socket,
        FileType::Fifo => Kind::Pipe,
        // Consoles and serial lines, /dev/tty and /dev/ptmx, and /dev/pts.
        FileType::CharacterDevice if matches!(status.stx_rdev_major, 4 | 5 | 136..=143) => Kind::Terminal,
        FileType::CharacterDevice => Kind::Device,
        // Kernels differ in the type that they give an anonymous inode.
        _ if is_anonymous() => Kind::Notifier,
        _ => Kind::File,
    })
}

/// Whether it is a socket whose bytes have no boundaries between them.
pub fn is_stream_socket(tid: Pid, descriptor: i32) -> bool {
    let (path, mut name) = (proc::path(tid, &format!("fd/{descriptor}")), [0u8; 32]);
    let length = rustix::fs::getxattr(&path, "system.sockprotoname", &mut name).unwrap_or(0);
    matches!(&name[..length], b"TCP\0" | b"TCPv6\0" | b"UNIX-STREAM\0")
}

/// Whether some descriptor has `O_ASYNC`, which a lease sets too.
pub fn any_raises_sigio(tid: Pid) -> bool {
    let flags = |entry: std::fs::DirEntry| {
        let facts = std::fs::read_to_string(entry.path()).ok()?;
        i32::from_str_radix(facts.lines().find_map(|line| line.strip_prefix("flags:"))?.trim(), 8).ok()
    };
    let entries = std::fs::read_dir(proc::path(tid, "fdinfo")).into_iter().flatten().flatten();
    entries.filter_map(flags).any(|flags| flags & libc::O_ASYNC != 0)
}

/// The regular file behind a link in `/proc/PID/fd`. The process can put anything there at any moment, even a file
/// that it may not read.
pub fn reopen(link: &Path, rights: &Rights) -> Option<File> {
    let handle = File::from(rustix::fs::open(link, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?);
    handle.metadata().ok()?.is_file().then_some(())?;
    rights.lend(|| File::open(format!("/proc/self/fd/{}", handle.as_raw_fd())).ok())
}

/// The descriptors in an epoll instance. `None` for a process that has had many, since the kernel holds the
/// instance's lock while it lists them.
pub fn watched_by(tid: Pid, epoll: i32) -> Option<Vec<i32>> {
    let status = proc::text(tid, "status").ok()?;
    crate::accounts::number(&status, "FDSize").filter(|&size| size <= SMALL_TABLE)?;
    let listing = proc::text(tid, &format!("fdinfo/{epoll}")).ok()?;
    let entries = listing.lines().filter_map(|line| line.strip_prefix("tfd:"));
    entries.map(|entry| entry.split_whitespace().next()?.parse().ok()).collect()
}
