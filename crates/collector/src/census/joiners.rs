//! Processes that are first heard of when they ask for something.

use vesper_kernel::clock::CpuTime;
use vesper_kernel::proc::Status;
use vesper_kernel::{Pid, proc};
use vesper_sampler::facts;

use super::{Census, Watch};

impl Census {
    /// The record of a process that is waiting for an answer. `forked_by` is its parent's, if it has told that.
    pub fn record_of(&mut self, pid: Pid, forked_by: Option<u32>, now: u64) -> u32 {
        if let Some(live) = self.live.get(&pid) {
            return live.record;
        }
        // An ancestor that was never seen is passed over, and an orphan counts as the launched program's.
        let mut ancestors =
            std::iter::successors(Some(pid), |&pid| Some(Status::of(pid).ok()?.parent)).skip(1);
        let launched = || self.live.iter().find(|(_, live)| live.is_child).map(|(pid, _)| *pid);
        let parent = ancestors.find(|&ancestor| self.knows(ancestor)).or_else(launched);
        let began_earlier = self.began_earlier(pid);
        let live = self.forked(pid, parent.unwrap_or(0), now);
        if parent.is_none() {
            live.watch = Watch::Joining;
        }
        if began_earlier {
            live.cpu_before = CpuTime::of(pid);
        }
        let record = live.record;
        if live.watch == Watch::Joining {
            self.describe(pid);
            let record = self.records.edit(record);
            record.parent = forked_by.or(record.parent);
        }
        record
    }

    /// Whether it was running, with its gate closed, before the run began.
    pub fn is_late(&self, pid: Pid) -> bool {
        self.live.get(&pid).is_some_and(|live| live.watch == Watch::Joining) && self.began_earlier(pid)
    }

    fn began_earlier(&self, pid: Pid) -> bool {
        proc::start_ns(pid).is_some_and(|start| start.start < self.origin_ns)
    }

    /// For a process that asks to record anew. Returns its new record, unless the witness will have made one.
    pub fn began_again(&mut self, pid: Pid, now: u64) -> Option<u32> {
        self.live.get(&pid).filter(|live| live.watch == Watch::Joining)?;
        self.began(pid, String::new(), now);
        self.describe(pid);
        Some(self.live[&pid].record)
    }

    fn describe(&mut self, pid: Pid) {
        let record = self.records.edit(self.live[&pid].record);
        (record.name, record.arguments) =
            (proc::name(pid).unwrap_or_default(), proc::arguments(proc::live_thread(pid)));
        record.executable = facts::executable(proc::live_thread(pid));
        facts::complete_name(record);
    }
}
