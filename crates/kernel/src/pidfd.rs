use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use rustix::process::{PidfdFlags, pidfd_open};

use crate::{Pid, bell, check};

/// A handle on a process that need not be a child. It polls as readable once the process has ended.
pub struct PidFd(OwnedFd);

impl PidFd {
    pub fn open(pid: Pid) -> io::Result<PidFd> {
        let pid = rustix::process::Pid::from_raw(pid as i32).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(PidFd(pidfd_open(pid, PidfdFlags::empty())?))
    }

    pub fn has_ended(&self) -> bool {
        bell::await_any([self.as_fd()].into_iter(), Some(Duration::ZERO)) == [true]
    }

    /// Known once the parent has reaped the process, from Linux 6.15.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        // SAFETY: the structure holds only integers.
        let mut info: libc::pidfd_info = unsafe { std::mem::zeroed() };
        info.mask = libc::PIDFD_INFO_EXIT.into();
        // SAFETY: the request's number carries the size of `info`.
        check(unsafe { libc::ioctl(self.0.as_raw_fd(), libc::PIDFD_GET_INFO, &mut info) }).ok()?;
        (info.mask & u64::from(libc::PIDFD_INFO_EXIT) != 0).then(|| ExitStatus::from_raw(info.exit_code))
    }
}

impl AsFd for PidFd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
