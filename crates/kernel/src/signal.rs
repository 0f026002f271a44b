use std::fs::File;
use std::io::{self, Read};
use std::mem::{size_of, zeroed};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};

use crate::{Pid, check};

/// Signals as the kernel keeps them: signal `n` is bit `n - 1`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SignalSet(pub u64);

impl SignalSet {
    pub const ALL: SignalSet = SignalSet(u64::MAX);

    pub const fn of(signals: &[i32]) -> SignalSet {
        match signals {
            [] => SignalSet(0),
            [first, rest @ ..] => SignalSet(1 << (*first - 1) | SignalSet::of(rest).0),
        }
    }

    pub fn contains(self, signal: i32) -> bool {
        (1..=64).contains(&signal) && self.0 & SignalSet::of(&[signal]).0 != 0
    }

    /// Changes this thread's mask, and returns the old one.
    pub(crate) fn mask(self, how: i32) -> SignalSet {
        let mut old = 0u64;
        // SAFETY: both pointers are to sets of the size given.
        unsafe {
            libc::syscall(libc::SYS_rt_sigprocmask, how, &raw const self.0, &raw mut old, size_of::<u64>())
        };
        SignalSet(old)
    }
}

pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and a null new action only reads the old one.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

pub(crate) fn set_ignored(signal: i32, ignored: bool) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, if ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

pub fn send(pid: Pid, signal: i32) -> io::Result<()> {
    // SAFETY: no memory is passed.
    check(unsafe { libc::kill(pid as i32, signal) }).map(drop)
}

/// Whether a signal to this process's group reaches `pid` too. A group whose leader is outside this PID
/// namespace has the id 0, which rustix's type for ids cannot hold.
pub fn shares_group(pid: Pid) -> bool {
    // SAFETY: no memory is passed.
    unsafe { libc::getpgid(pid as i32) == libc::getpgrp() }
}

/// Stops this process as a job control signal does, and returns when it is continued.
pub fn stop_self(signal: i32) {
    // SAFETY: no memory is passed.
    unsafe { libc::raise(signal) };
    SignalSet::of(&[signal]).mask(libc::SIG_UNBLOCK).mask(libc::SIG_SETMASK);
}

#[derive(Clone, Copy, Debug)]
pub struct Received {
    pub signal: i32,
    /// `None` when the kernel raised it, as for a key on the terminal. 0 for another pid namespace.
    pub sender: Option<Pid>,
}

/// Signals that are read from a descriptor instead of being delivered. Make it before any thread.
pub struct SignalQueue {
    file: File,
    set: SignalSet,
}

impl SignalQueue {
    pub fn new(set: SignalSet) -> io::Result<SignalQueue> {
        keep_ended_children();
        set.mask(libc::SIG_BLOCK);
        let flags = libc::SFD_CLOEXEC | libc::SFD_NONBLOCK;
        // SAFETY: the pointer is to a set of the size given, and the new descriptor has no other owner.
        unsafe {
            let fd =
                check(libc::syscall(libc::SYS_signalfd4, -1, &raw const set.0, size_of::<u64>(), flags))?;
            Ok(SignalQueue { file: File::from_raw_fd(fd as i32), set })
        }
    }

    pub fn receive(&self) -> Option<Received> {
        let mut info = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.file).read_exact(&mut info).ok()?;
        let [signal, _, code, pid] = [0, 1, 2, 3].map(|field| i32::from_ne_bytes(info.as_chunks().0[field]));
        Some(Received { signal, sender: (code <= libc::SI_USER).then_some(pid as Pid) })
    }

    /// Drops what is queued, and lets these signals act on the calling thread again.
    pub fn release(&self) {
        while self.receive().is_some() {}
        self.set.mask(libc::SIG_UNBLOCK);
    }
}

impl AsFd for SignalQueue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

/// With SIGCHLD ignored the kernel would reap the target, and its status would be lost.
pub fn keep_ended_children() {
    set_ignored(libc::SIGCHLD, false);
}

/// Makes a write past the limit on file size fail with an error, where it would end this process. A child would
/// inherit an ignored signal, but its `exec` takes a handler away.
pub fn survive_file_size_limit() {
    extern "C" fn pass(_: i32) {}
    if !is_ignored(libc::SIGXFSZ) {
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(libc::SIGXFSZ, pass as *const () as libc::sighandler_t) };
    }
}
