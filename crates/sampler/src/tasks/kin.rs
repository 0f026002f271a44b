//! Which processes belong together.

use rustc_hash::FxHashSet;
use vesper_kernel::Pid;

use super::Tasks;
use crate::family::FamilyId;

/// A launched process, before its `exec`. It has no record, since the `exec` may fail.
pub struct Held {
    family: FamilyId,
    is_awaited: bool,
}

/// How many records there were.
#[derive(Clone, Copy)]
pub struct Extent {
    processes: u32,
    threads: u32,
}

impl Tasks {
    pub fn hold(&mut self, pid: Pid, family: FamilyId, is_awaited: bool) {
        self.settle(pid);
        self.held.insert(pid, Held { family, is_awaited });
    }

    /// Gives the process its record if it was held, and returns whether it was.
    pub(super) fn release(&mut self, pid: Pid, time: u64) -> bool {
        let Some(Held { family, is_awaited }) = self.held.remove(&pid) else { return false };
        self.start_process(pid, 0, time);
        self.start_thread(pid, pid, None, time);
        if let Some(process) = self.process(pid) {
            (process.family, process.is_awaited) = (Some(family), is_awaited);
        }
        true
    }

    pub fn is_held(&self, pid: Pid) -> bool {
        self.held.contains_key(&pid)
    }

    pub fn is_running(&self, pid: Pid) -> bool {
        self.is_held(pid) || self.live_processes.get(&pid).is_some_and(|process| process.threads > 0)
    }

    pub fn family(&self, pid: Pid) -> Option<FamilyId> {
        self.live_processes
            .get(&pid)
            .map_or(self.held.get(&pid).map(|held| held.family), |process| process.family)
    }

    pub fn set_family(&mut self, pid: Pid, family: FamilyId) {
        self.process(pid).into_iter().for_each(|process| process.family = Some(family));
    }

    /// Those that still have a process with a record.
    pub fn families(&self) -> FxHashSet<FamilyId> {
        self.live_processes.values().filter_map(|process| process.family).collect()
    }

    pub fn members(&self, family: FamilyId) -> Vec<Pid> {
        let members = self.live_processes.iter().filter(|(_, process)| process.family == Some(family));
        let held = self.held.iter().filter(|(_, held)| held.family == family).map(|(pid, _)| *pid);
        members.map(|(pid, _)| *pid).chain(held).collect()
    }

    pub fn threads_of(&self, pid: Pid) -> Vec<Pid> {
        self.live_threads.values().filter(|thread| thread.pid == pid).map(|thread| thread.tid).collect()
    }

    /// By the records, which remember a parent that has ended. A process descends from itself.
    pub fn descends(&self, pid: Pid, ancestor: Pid) -> bool {
        let records = &self.processes.records;
        std::iter::successors(self.record(pid), |record| records.get(record.parent? as usize))
            .any(|record| record.pid == ancestor)
    }

    /// The process went unwatched for a while, so perf will not have counted all of its threads' time.
    pub fn note_unseen_threads(&mut self, pid: Pid) {
        if let Some(process) = self.process(pid) {
            (process.adopted, process.ended_threads_ns) = (true, None);
        }
    }

    pub fn extent(&self) -> Extent {
        Extent { processes: self.processes.records.len() as u32, threads: self.threads.records.len() as u32 }
    }

    /// Takes back the records made since, to which nothing may have been charged.
    pub fn undo_to(&mut self, extent: Extent) {
        self.live_processes.retain(|_, process| process.record < extent.processes);
        self.live_threads.retain(|_, thread| thread.record < extent.threads);
        self.processes.truncate(extent.processes);
        self.copies.split_off(&extent.processes);
        self.threads.truncate(extent.threads);
    }
}
