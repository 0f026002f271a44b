use vesper_kernel::Pid;
use vesper_kernel::proc::{self, Blocked, ThreadWatch};

/// What a thread is doing, from the best moment to interrupt it to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    /// In a wait that the kernel resumes with the time that was left.
    Resumable,
    Running,
    /// In a wait whose time-out may start again.
    Waiting,
    /// In a call that returns short if it is interrupted part-way.
    Transferring,
    Ended,
}

impl Moment {
    pub fn of(tid: Pid) -> Moment {
        use libc::*;
        let waits_for_all = |flags: u64| flags & MSG_WAITALL as u64 != 0;
        let blocked = ThreadWatch::open(tid).and_then(|watch| watch.blocked());
        match blocked {
            _ if !proc::is_alive(tid) => Moment::Ended,
            Ok(None) | Err(_) => Moment::Running,
            #[allow(non_upper_case_globals)]
            Ok(Some(Blocked { syscall, arguments, .. })) => match syscall {
                SYS_write | SYS_writev | SYS_pwritev2 | SYS_sendto | SYS_sendmsg | SYS_sendmmsg => {
                    Moment::Transferring
                }
                SYS_sendfile | SYS_splice | SYS_vmsplice | SYS_recvmmsg => Moment::Transferring,
                SYS_recvfrom if waits_for_all(arguments[3]) => Moment::Transferring,
                SYS_recvmsg if waits_for_all(arguments[2]) => Moment::Transferring,
                SYS_futex | SYS_nanosleep | SYS_clock_nanosleep | SYS_poll | SYS_ppoll | SYS_pselect6 => {
                    Moment::Resumable
                }
                SYS_wait4 | SYS_restart_syscall => Moment::Resumable,
                -1 => Moment::Running,
                _ => Moment::Waiting,
            },
        }
    }
}
