use std::collections::VecDeque;
use std::io;

use vesper_kernel::ptrace::Tracee;
use vesper_kernel::wait::{self, Change, Trap};
use vesper_kernel::{Pid, proc};

/// Changes of children and tracees that are waiting for an answer.
#[derive(Default)]
pub struct Changes(VecDeque<(Pid, Change)>);

impl Changes {
    /// Takes all that are ready before any is answered, so that one busy thread cannot starve the others.
    pub fn gather(&mut self) {
        std::iter::from_fn(wait::poll).for_each(|(tid, change)| self.push(tid, change));
    }

    /// A stop that was never answered is over if its thread has died, or another has taken its id by `exec`.
    pub(super) fn push(&mut self, tid: Pid, change: Change) {
        self.0.retain(|(queued, earlier)| *queued != tid || !matches!(earlier, Change::Trapped(_)));
        self.0.push_back((tid, change));
    }

    pub fn has_news_of(&self, tid: Pid) -> bool {
        self.0.iter().any(|(queued, _)| *queued == tid)
    }

    pub fn peek(&self) -> Option<(Pid, Change)> {
        self.0.front().copied()
    }

    pub fn pop_trap_if(&mut self, is_wanted: impl FnOnce(Pid, Trap) -> bool) -> Option<(Pid, Trap)> {
        let (tid, Change::Trapped(trap)) = self.peek()? else { return None };
        is_wanted(tid, trap).then(|| self.pop())?.map(|_| (tid, trap))
    }

    pub fn pop(&mut self) -> Option<(Pid, Change)> {
        self.0.pop_front()
    }

    /// For a stop that is to be answered as if it were new.
    pub fn put_back(&mut self, tid: Pid, trap: Trap) {
        self.0.push_front((tid, Change::Trapped(trap)));
    }

    /// Blocks until the thread stops, and fails if it ends instead.
    ///
    /// It waits for anyone, since a dying first thread is reported only after the others are reaped.
    pub fn await_trap(&mut self, tid: Pid) -> io::Result<Trap> {
        loop {
            self.release_dying_threads_of(tid);
            let (changed, change) = wait::block()?;
            match change {
                Change::Trapped(trap) if changed == tid && !matches!(trap, Trap::Exec | Trap::Exiting) => {
                    return Ok(trap);
                }
                _ => self.push(changed, change),
            }
            if changed == tid {
                return Err(io::Error::from_raw_os_error(libc::ESRCH));
            }
        }
    }

    /// If `first` is a first thread, its end is not reported while another is held at its own.
    fn release_dying_threads_of(&mut self, first: Pid) {
        self.0.retain(|&(tid, change)| {
            let is_dying = matches!(change, Change::Trapped(Trap::Exiting)) && proc::has_thread(first, tid);
            !(is_dying && Tracee(tid).resume(0).is_ok())
        });
    }
}
