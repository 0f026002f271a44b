//! Bringing threads to a stop: after an attach, after a rest, and before they are let go.

use rustc_hash::FxHashSet;
use vesper_kernel::ptrace::Tracee;
use vesper_kernel::{Pid, proc};
use vesper_profile::Notice;

use super::{Followed, Follower, Trigger};
use crate::recorder::Recorder;
use crate::trace::moment::Moment;

impl Follower {
    /// Interrupts the threads that need it, where that can do no harm now. True once none is left.
    ///
    /// When stopping, a thread in a wait that an interrupt would prolong is waited for only while `patient`.
    pub fn interrupt_some(&mut self, patient: bool) -> bool {
        let (mut tended, mut chosen) = (FxHashSet::default(), Vec::new());
        let mut waiting: Vec<_> = self.to_interrupt.drain(..).map(|tid| (Moment::of(tid), tid)).collect();
        waiting.sort_unstable();
        for (moment, tid) in waiting {
            let Some(&Followed { pid, .. }) = self.threads.get(&tid).filter(|_| moment != Moment::Ended)
            else {
                continue;
            };
            let (needed, now) = match &self.trigger {
                Trigger::Timers(timers) if timers.has_work(pid) => (true, tended.insert(pid)),
                // Let go without a stop, it could be left with a call that an ignored signal has just cut.
                _ if self.stopping => (moment != Moment::Waiting || patient, moment != Moment::Waiting),
                Trigger::Timers(_) => (false, false),
                Trigger::Syscalls(_) => (true, true),
            };
            if needed {
                self.to_interrupt.push(tid);
            }
            if needed && now && moment != Moment::Transferring {
                chosen.push(Tracee(tid));
            }
        }
        if !chosen.is_empty() {
            // It fails only for a thread that has ended.
            let _ = self.tracer.run(|| chosen.iter().for_each(|tracee| _ = tracee.interrupt()));
        }
        self.to_interrupt.is_empty()
    }

    /// Gives threads their timers back, or makes those that ran free stop at their system calls again.
    pub fn wake(&mut self, recorder: &mut Recorder) {
        if let Trigger::Timers(timers) = &mut self.trigger {
            self.to_interrupt.extend(timers.wake());
        }
        let free =
            self.threads.iter().filter(|(tid, thread)| thread.runs_free && !self.to_interrupt.contains(tid));
        let free: Vec<(Pid, Pid)> = free.map(|(&tid, thread)| (thread.pid, tid)).collect();
        for (pid, tid) in free {
            self.to_interrupt.push(tid);
            if Moment::of(tid) == Moment::Transferring {
                let name = recorder.name(pid);
                recorder.notice(Notice::warning(format!(
                    "Some system calls of {name} may be missing: when recording was switched on, a thread was in a \
                     send or receive that a stop could have cut short."
                )));
            }
        }
        self.interrupt_some(true);
    }

    /// After [`Follower::stop`], when there is no more time to wait.
    pub fn tell_of_timers_left(&self, recorder: &mut Recorder) {
        let Trigger::Timers(timers) = &self.trigger else { return };
        for thread in self.threads.values().filter(|thread| timers.has_work(thread.pid)) {
            if proc::has_live_thread(thread.pid) {
                let name = recorder.name(thread.pid);
                recorder.notice(Notice::warning(format!(
                    "{name} keeps Vesper's timers, whose signal it ignores: none of its threads could be stopped \
                     safely to delete them."
                )));
            }
        }
    }

    /// Takes no more samples, and starts to remove the timers.
    pub fn stop(&mut self, recorder: &mut Recorder) {
        let stuck = self.to_interrupt.iter().filter(|&&tid| Moment::of(tid) == Moment::Transferring);
        for pid in stuck.filter_map(|tid| self.threads.get(tid)).map(|thread| thread.pid) {
            let name = recorder.name(pid);
            recorder.notice(Notice::warning(format!(
                "Threads of {name} were not sampled: they stayed in a send or receive that a stop could have cut short."
            )));
        }
        self.stopping = true;
        self.to_interrupt = self.threads.keys().copied().collect();
        if let Trigger::Timers(timers) = &mut self.trigger {
            timers.retire_all();
        }
    }
}
