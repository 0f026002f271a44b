use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::clock::CpuTime;
use crate::{Pid, check};

/// A change in a child or in a traced thread.
#[derive(Clone, Copy, Debug)]
pub enum Change {
    Ended(Ending),
    /// A child that is not traced was stopped by this signal.
    Stopped(i32),
    Trapped(Trap),
}

#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub status: ExitStatus,
    /// The process's own time. `None` for a thread that is not the first.
    pub cpu: Option<CpuTime>,
    /// Also of the descendants that it waited for.
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub user_ns: u64,
    pub kernel_ns: u64,
    pub page_faults: u64,
    pub major_faults: u64,
}

/// The kinds of ptrace stop of a seized thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// The signal is about to be delivered.
    Signal(i32),
    /// Job control stopped the process with this signal.
    Group(i32),
    /// After an interrupt, at the start of a thread, or at the end of a group stop.
    Paused,
    Syscall,
    /// The thread has made a thread or a process.
    Spawned,
    Exec,
    /// The thread is about to end, and nothing can prevent that.
    Exiting,
}

const ANY_CHANGE: i32 = libc::WEXITED | libc::WSTOPPED | libc::__WALL;

/// The next change, if one is ready.
pub fn poll() -> Option<(Pid, Change)> {
    next(libc::WNOHANG).ok().flatten()
}

pub fn block() -> io::Result<(Pid, Change)> {
    loop {
        if let Some(change) = next(0)? {
            return Ok(change);
        }
    }
}

/// Of this process. It takes no descriptor, so it is right even where there is none to be had.
pub fn is_child(pid: Pid) -> bool {
    waitid(libc::P_PID, pid, ANY_CHANGE | libc::WNOHANG | libc::WNOWAIT).is_ok()
}

/// Looks before it reaps, since a process's clocks go with it.
fn next(flags: i32) -> io::Result<Option<(Pid, Change)>> {
    let Some((pid, code, _)) = waitid(libc::P_ALL, 0, ANY_CHANGE | libc::WNOWAIT | flags)? else {
        return Ok(None);
    };
    if !matches!(code, libc::CLD_TRAPPED | libc::CLD_STOPPED) {
        return Ok(Some((pid, Change::Ended(reap(pid)?))));
    }
    Ok(match waitid(libc::P_PID, pid, libc::WSTOPPED | libc::__WALL | libc::WNOHANG) {
        Ok(Some((_, libc::CLD_TRAPPED, status))) => Some((pid, Change::Trapped(trap(status)))),
        Ok(Some((_, _, signal))) => Some((pid, Change::Stopped(signal))),
        // It was killed or continued in between.
        Ok(None) | Err(_) => return next(flags),
    })
}

fn trap(status: i32) -> Trap {
    const SYSCALL_TRAP: i32 = libc::SIGTRAP | 0x80;
    match (status >> 8, status & 0xff) {
        (0, SYSCALL_TRAP) => Trap::Syscall,
        (0, signal) => Trap::Signal(signal),
        (libc::PTRACE_EVENT_STOP, libc::SIGTRAP) => Trap::Paused,
        (libc::PTRACE_EVENT_STOP, signal) => Trap::Group(signal),
        (libc::PTRACE_EVENT_EXEC, _) => Trap::Exec,
        (libc::PTRACE_EVENT_EXIT, _) => Trap::Exiting,
        _ => Trap::Spawned,
    }
}

fn waitid(kind: libc::idtype_t, id: Pid, flags: i32) -> io::Result<Option<(Pid, i32, i32)>> {
    // SAFETY: all zeros is a valid `siginfo_t`, and `waitid` fills it as for SIGCHLD or leaves the pid 0.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        check(libc::waitid(kind, id, &mut info, flags))?;
        Ok((info.si_pid() != 0).then(|| (info.si_pid() as Pid, info.si_code, info.si_status())))
    }
}

fn reap(pid: Pid) -> io::Result<Ending> {
    let cpu = CpuTime::of(pid);
    let (mut status, mut usage) = (0, libc::rusage::default());
    // SAFETY: both pointers are to valid places for the results.
    check(unsafe { libc::wait4(pid as i32, &mut status, libc::__WALL, &mut usage) })?;
    let ns = |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;
    let usage = Usage {
        user_ns: ns(usage.ru_utime),
        kernel_ns: ns(usage.ru_stime),
        page_faults: (usage.ru_minflt + usage.ru_majflt) as u64,
        major_faults: usage.ru_majflt as u64,
    };
    Ok(Ending { status: ExitStatus::from_raw(status), cpu, usage })
}

/// Ends a child that is of no more use, and reaps it.
pub fn kill_and_reap(child: Pid) {
    let _ = crate::signal::send(child, libc::SIGKILL);
    while reap(child).is_ok_and(|ending| ending.status.stopped_signal().is_some()) {
        // One that this thread traces stops once more as it dies.
        let _ = crate::ptrace::Tracee(child).resume(0);
    }
}
