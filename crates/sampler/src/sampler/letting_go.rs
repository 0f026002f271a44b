use std::collections::BTreeMap;
use std::time::Duration;

use vesper_kernel::{Pid, proc};
use vesper_profile::Notice;

use super::{MILLISECOND, RootChange, Sampler};
use crate::SampleError;
use crate::family::{Family, FamilyId, Root, Tracing};
use crate::recorder::Batch;
use crate::source::Source;

/// How long to try to leave the targets exactly as they were found.
const WAIT_PATIENCE_NS: u64 = 200 * MILLISECOND;
const TIMER_PATIENCE_NS: u64 = 500 * MILLISECOND;
const WRITE_PATIENCE_NS: u64 = 5000 * MILLISECOND;
const WIND_DOWN_POLL: Duration = Duration::from_micros(500);
/// A shorter gap in the sampling of a detached process's relatives is not worth a warning.
const NOTABLE_GAP_NS: u64 = 20 * MILLISECOND;

impl Sampler {
    /// Lets go of a process and its descendants, whose records end here. It can be added again.
    ///
    /// It may take half a second, while other families are sampled as usual. A descendant that was added by
    /// itself stays.
    pub fn detach(&mut self, pid: Pid) -> Result<(), SampleError> {
        self.detach_all(&[pid])
    }

    /// Disturbs a family only once, however many of its processes are named. On an error nothing has changed.
    pub fn detach_all(&mut self, pids: &[Pid]) -> Result<(), SampleError> {
        self.answer_changes();
        let mut by_family = BTreeMap::<FamilyId, (Root, Vec<Pid>)>::new();
        for &pid in pids {
            let (id, root) = self.family_of(pid).ok_or(SampleError::NotAdded(pid))?;
            if root.is_child {
                return Err(SampleError::OwnChild(pid));
            }
            by_family.entry(id).or_insert((root, Vec::new())).1.push(pid);
        }
        let start = self.now_ns();
        self.wind_down(&by_family.keys().copied().collect::<Vec<_>>(), |_| {});
        by_family.into_iter().for_each(|(id, (root, named))| self.part_with(id, root, &named, start));
        Ok(())
    }

    /// A root that has ended still names its family.
    fn family_of(&self, pid: Pid) -> Option<(FamilyId, Root)> {
        let own = self.recorder.tasks.family(pid).filter(|_| self.recorder.tasks.is_running(pid));
        let mut families = self.families.iter().rev().map(|(&id, family)| (id, family.root));
        families.find(|&(id, root)| own.map_or(root.pid == pid, |own| own == id))
    }

    /// For a family that has been winding down since `start`.
    fn part_with(&mut self, id: FamilyId, root: Root, named: &[Pid], start: u64) {
        self.drop_family(id);
        let tasks = &self.recorder.tasks;
        let leaves = |&member: &Pid| named.iter().any(|&pid| pid == root.pid || tasks.descends(member, pid));
        let (leaving, staying): (Vec<Pid>, Vec<Pid>) = tasks.members(id).into_iter().partition(leaves);
        self.forget(&leaving);
        if staying.is_empty() {
            return;
        }
        self.take_back(id, root, &staying, &leaving);
        let gap_ns = self.now_ns() - start;
        let running = staying.iter().filter(|&&pid| self.recorder.tasks.is_running(pid)).min();
        if let Some(&pid) = running.filter(|_| gap_ns >= NOTABLE_GAP_NS) {
            let (name, milliseconds) = (self.recorder.name(pid), gap_ns / MILLISECOND);
            self.recorder.notice(Notice::warning(format!(
                "{name} was not sampled for {milliseconds} ms, while another process of its family was being detached."
            )));
        }
    }

    /// Stops sampling, and returns the last batch, the names of the processes that run on, and what became of
    /// the roots since the last step.
    pub fn finish(mut self) -> (Batch, Vec<String>, Vec<(Pid, RootChange)>) {
        let all: Vec<FamilyId> = self.families.keys().copied().collect();
        self.wind_down(&all, |sampler| sampler.recorder.tasks.refresh(u64::MAX));
        self.settle_ended_threads();
        all.into_iter().for_each(|id| self.drop_family(id));
        if let Source::Perf(collector) = &self.source {
            collector.count_losses(&mut self.recorder);
        }
        let running = self.processes().into_iter().map(|pid| self.recorder.name(pid)).collect();
        (self.take_batch(), running, self.root_changes)
    }

    /// Leaves the family's processes among the tasks.
    pub(super) fn let_go(&mut self, id: FamilyId) {
        self.wind_down(&[id], |_| {});
        self.drop_family(id);
    }

    pub(super) fn drop_family(&mut self, id: FamilyId) {
        if let Source::Perf(collector) = &mut self.source {
            collector.close(id);
        }
        self.families.remove(&id);
    }

    pub(super) fn forget(&mut self, processes: &[Pid]) {
        let now = self.now_ns();
        for &pid in processes {
            for tid in self.recorder.tasks.threads_of(pid) {
                self.recorder.end_thread(tid, now);
            }
            self.recorder.tasks.settle(pid);
        }
        self.settle_ended_threads();
    }

    /// Events and tracing are inherited, and cannot be taken from a part of a family. So the rest is attached anew.
    fn take_back(&mut self, id: FamilyId, root: Root, staying: &[Pid], left: &[Pid]) {
        self.start_family(id, root);
        for &pid in staying {
            for tid in self.recorder.tasks.threads_of(pid).into_iter().filter(|&tid| !proc::is_alive(tid)) {
                self.recorder.end_thread(tid, self.recorder.now());
            }
            if !self.recorder.tasks.is_running(pid) {
                continue;
            }
            self.recorder.tasks.note_unseen_threads(pid);
            match self.attach(id).family(pid, &[staying, left].concat()) {
                Ok(()) | Err(SampleError::NoSuchProcess(_)) => {}
                Err(error) => {
                    self.recorder.notice(Notice::warning(format!("A process was lost in a detach: {error}")));
                    self.forget(&[pid]);
                }
            }
        }
    }

    /// `stopped` is called once the last samples are in.
    fn wind_down(&mut self, ids: &[FamilyId], stopped: impl FnOnce(&mut Sampler)) {
        let mut signal_on_its_way = false;
        for &id in ids {
            if let Source::Perf(collector) = &mut self.source {
                collector.stop(id);
            }
            match self.families.get_mut(&id).map(|family| &mut family.tracing) {
                Some(Tracing::Deep(deep)) => signal_on_its_way |= deep.stop(),
                Some(Tracing::All(follower)) => follower.stop(&mut self.recorder),
                None => {}
            }
        }
        self.answer_changes();
        stopped(self);
        let start = self.now_ns();
        loop {
            let waited_ns = self.now_ns() - start;
            let busy = ids.iter().filter(|&&id| self.must_wait_to_let_go(id, waited_ns)).count();
            if busy == 0 && !std::mem::take(&mut signal_on_its_way) {
                break;
            }
            std::thread::sleep(WIND_DOWN_POLL);
            self.recorder.switches.tend();
            self.answer_changes();
        }
        for id in ids {
            let follower = self.families.get_mut(id).and_then(Family::follower);
            follower.into_iter().for_each(|follower| follower.tell_of_timers_left(&mut self.recorder));
        }
    }

    fn must_wait_to_let_go(&mut self, id: FamilyId, waited_ns: u64) -> bool {
        let Some(family) = self.families.get_mut(&id) else { return false };
        let threads_remain = family.follower().is_some_and(|follower| {
            waited_ns < TIMER_PATIENCE_NS && !follower.interrupt_some(waited_ns < WAIT_PATIENCE_NS)
        });
        if family.tracer.has_writes_in_hand() && waited_ns > WRITE_PATIENCE_NS {
            family.give_up_writes();
            self.recorder.notice(Notice::warning(
                "A write that tracing had interrupted was still blocked when Vesper let go, so it returned short.",
            ));
        }
        threads_remain || family.tracer.has_writes_in_hand() && waited_ns < 2 * WRITE_PATIENCE_NS
    }
}
