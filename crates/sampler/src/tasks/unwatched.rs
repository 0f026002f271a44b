//! Processes that run on unobserved, such as a set-uid program. Only their ends can still be learnt.

use std::os::fd::{AsFd, BorrowedFd};

use vesper_kernel::clock::CpuTime;
use vesper_kernel::pidfd::PidFd;
use vesper_kernel::{Pid, proc};

use super::Tasks;
use super::facts::charge;

impl Tasks {
    /// `reason` can follow "because".
    pub fn lose_sight_of(&mut self, pid: Pid, reason: &str) {
        self.live_threads.remove(&pid);
        self.note_unseen_threads(pid);
        let Some(process) = self.live_processes.get_mut(&pid) else { return };
        (process.threads, process.cpu_is_final) = (0, false);
        let record = self.processes.edit(process.record);
        (record.end_ns, record.unwatched) = (None, Some(reason.to_owned()));
        self.unwatched.push(pid);
    }

    /// When one of these is readable, call [`Tasks::notice_unwatched_ends`].
    pub fn unwatched_handles(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let processes = self.unwatched.iter().filter_map(|pid| self.live_processes.get(pid));
        processes.filter_map(|process| Some(process.handle.as_ref()?.as_fd()))
    }

    pub fn notice_unwatched_ends(&mut self, time: u64) {
        self.unwatched.retain(|&pid| {
            let Some(process) = self.live_processes.get_mut(&pid) else { return false };
            let record = &self.processes.records[process.record as usize];
            if record.unwatched.is_none() || record.end_ns.is_some() {
                return false;
            }
            let has_ended =
                process.handle.as_ref().map_or_else(|| !proc::has_live_thread(pid), PidFd::has_ended);
            if has_ended {
                let record = self.processes.edit(process.record);
                record.end_ns = Some(time);
                process.cpu_is_final = charge(record, process.cpu_before, CpuTime::of(pid));
            }
            !has_ended
        });
    }
}
