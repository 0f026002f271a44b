use std::collections::VecDeque;
use std::io;

use vesper_kernel::Pid;
use vesper_kernel::wait::{self, Change, Trap};

/// Changes of children and tracees that are waiting for an answer.
#[derive(Default)]
pub struct Changes(VecDeque<(Pid, Change)>);

impl Changes {
    /// Takes all that are ready before any is answered, so that one busy thread cannot starve the others.
    pub fn gather(&mut self) {
        self.0.extend(std::iter::from_fn(wait::poll));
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
            let (changed, change) = wait::block()?;
            match change {
                Change::Trapped(trap) if changed == tid && trap != Trap::Exec => return Ok(trap),
                _ => self.0.push_back((changed, change)),
            }
            if changed == tid {
                return Err(io::Error::from_raw_os_error(libc::ESRCH));
            }
        }
    }
}
