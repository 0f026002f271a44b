//! What another process's descriptors stand for. Nothing here opens one, or waits for a file system.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rustix::fs::{AtFlags, CWD, FileType, StatxFlags};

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

/// The descriptors in an epoll instance. `None` for a process that has had many, since the kernel holds the
/// instance's lock while it lists them.
pub fn watched_by(tid: Pid, epoll: i32) -> Option<Vec<i32>> {
    let status = proc::text(tid, "status").ok()?;
    crate::accounts::number(&status, "FDSize").filter(|&size| size <= SMALL_TABLE)?;
    let listing = proc::text(tid, &format!("fdinfo/{epoll}")).ok()?;
    let entries = listing.lines().filter_map(|line| line.strip_prefix("tfd:"));
    entries.map(|entry| entry.split_whitespace().next()?.parse().ok()).collect()
}
