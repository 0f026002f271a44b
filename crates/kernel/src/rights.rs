//! Opening files with another user's rights, so that root is not led to what a target could not read itself.
//!
//! The system calls are made directly, since they then change only the calling thread.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use crate::{Pid, proc, users};

const NOBODY: u32 = 65534;

/// The default is this process's own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rights(Option<Identity>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Identity {
    user: u32,
    group: u32,
    groups: Vec<u32>,
}

impl Rights {
    /// The thread's, if this process is root's and the thread is not. `None` if the thread is gone.
    pub fn of(tid: Pid) -> Option<Rights> {
        if users::current() != 0 {
            return Some(Rights(None));
        }
        let status = fs::read(proc::path(tid, "status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        let numbers = |name| {
            let line = status.lines().find_map(|line| line.strip_prefix(name))?;
            Some(line.split_whitespace().flat_map(str::parse).collect::<Vec<u32>>())
        };
        // The last of the four ids is the one for files.
        Some(Rights::new(numbers("Uid:")?.pop()?, numbers("Gid:")?.pop()?, numbers("Groups:")?))
    }

    /// The thread's or, if that is gone, the least that there are.
    pub fn of_target(tid: Pid) -> Rights {
        Rights::of(tid).unwrap_or_else(|| Rights::new(NOBODY, NOBODY, Vec::new()))
    }

    /// The thread's, which may have given these up. These, if it is gone.
    pub fn latest(&self, tid: Pid) -> Rights {
        Rights::of(tid).unwrap_or_else(|| self.clone())
    }

    /// For what a file that the thread has mapped names in turn. If the thread is gone, those of the file's owner.
    pub fn for_file(tid: Pid, file: Option<&File>) -> Rights {
        let owner = || file?.metadata().ok().map(|file| Rights::new(file.uid(), file.gid(), Vec::new()));
        Rights::of(tid).or_else(owner).unwrap_or_default()
    }

    fn new(user: u32, group: u32, groups: Vec<u32>) -> Rights {
        Rights((user != 0).then_some(Identity { user, group, groups }))
    }

    /// Does the work on this thread with these rights. A root that may not change its ids keeps its own.
    pub fn lend<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(theirs) = &self.0 else { return work() };
        let groups = rustix::process::getgroups().unwrap_or_default();
        let groups = groups.into_iter().map(|group| group.as_raw()).collect();
        let own = theirs.assume(groups);
        let result = work();
        own.assume(Vec::new());
        result
    }
}

impl Identity {
    /// Returns the identity that it replaces, which had these `groups`.
    fn assume(&self, groups: Vec<u32>) -> Identity {
        // SAFETY: the list has the length given, and the other calls are passed no memory.
        unsafe {
            libc::syscall(libc::SYS_setgroups, self.groups.len(), self.groups.as_ptr());
            let group = libc::syscall(libc::SYS_setfsgid, self.group) as u32;
            Identity { user: libc::syscall(libc::SYS_setfsuid, self.user) as u32, group, groups }
        }
    }
}
