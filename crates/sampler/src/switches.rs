use std::ops::Range;

use vesper_control::Switchboard;
use vesper_kernel::{Pid, clock};

/// The session's switches, with times as the profile counts them.
pub struct Switches {
    switchboard: Switchboard,
    origin_ns: u64,
    /// As the sources were last set.
    is_idle: bool,
}

impl Switches {
    pub fn new(switchboard: Switchboard, origin_ns: u64) -> Switches {
        Switches { switchboard, origin_ns, is_idle: false }
    }

    /// Reads the changes made so far, and returns a time on the monotonic clock up to which they are known.
    pub fn catch_up(&self) -> u64 {
        let now = clock::now_ns();
        self.switchboard.catch_up();
        now
    }

    pub fn tend(&self) {
        self.switchboard.tend();
    }

    pub fn record(&self, pid: Pid, tid: Pid, time: u64) -> bool {
        self.switchboard.records(pid, tid, self.origin_ns + time)
    }

    /// For a thread that is stopped.
    pub fn record_now(&self, pid: Pid, tid: Pid) -> bool {
        self.switchboard.catch_up();
        self.record(pid, tid, clock::now_ns().saturating_sub(self.origin_ns))
    }

    pub fn recorded_ns(&self, pid: Pid, tid: Pid, Range { start, end }: Range<u64>) -> u64 {
        self.switchboard.recorded_ns(pid, tid, self.origin_ns + start..self.origin_ns + end)
    }

    pub fn forked(&self, child: Pid, parent: Pid, time: u64) {
        self.switchboard.forked(child, parent, self.origin_ns + time);
    }

    pub fn is_idle(&self) -> bool {
        self.is_idle
    }

    /// The new state, if it is new.
    pub fn idleness_changed(&mut self) -> Option<bool> {
        self.switchboard.catch_up();
        let is_idle = self.switchboard.is_idle();
        (std::mem::replace(&mut self.is_idle, is_idle) != is_idle).then_some(is_idle)
    }
}
