use std::io;
use std::os::fd::{AsFd, AsRawFd};

use crate::{Pid, check};

/// The process at the other end of a Unix socket, when it connected or listened.
#[derive(Clone, Copy, Debug)]
pub struct Peer {
    /// Zero if it is outside this process's PID namespace.
    pub pid: Pid,
    pub uid: u32,
}

impl Peer {
    pub fn of(socket: impl AsFd) -> io::Result<Peer> {
        let (mut peer, mut size) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as u32);
        let (socket, place) = (socket.as_fd().as_raw_fd(), (&raw mut peer).cast());
        // SAFETY: `peer` has the size that is given.
        check(unsafe { libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, place, &mut size) })?;
        Ok(Peer { pid: peer.pid as Pid, uid: peer.uid })
    }
}
