//! Follows a whole family of processes with ptrace, where no perf events tell of forks, execs and exits.

use std::io;

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_kernel::Pid;
use vesper_kernel::proc::{self, Status};
use vesper_kernel::ptrace::Tracee;
use vesper_kernel::wait::Trap;
use vesper_profile::Notice;

use super::moment::Moment;
use super::stop::{Answer, Pace, Stop};
use super::{Policy, SyscallCounter, Timers, hands_off, inject, repair};
use crate::machine;
use crate::recorder::Recorder;
use crate::tally::Weight;

pub enum Trigger {
    Timers(Timers),
    Syscalls(SyscallCounter),
}

pub struct Follower {
    trigger: Trigger,
    threads: FxHashMap<Pid, Followed>,
    /// At an attach and at the end: threads that may need a stop that they would not come to by themselves.
    to_interrupt: Vec<Pid>,
    stopping: bool,
}

struct Followed {
    pid: Pid,
    pace: Pace,
}

impl Follower {
    pub fn new(trigger: Trigger) -> Follower {
        Follower { trigger, threads: FxHashMap::default(), to_interrupt: Vec::new(), stopping: false }
    }

    pub fn follows(&self, tid: Pid) -> bool {
        self.threads.contains_key(&tid)
    }

    /// Follows the thread and all that it makes: from its next `exec`, or else from its first stop.
    pub fn follow(&mut self, pid: Pid, tid: Pid, on_exec: bool) -> io::Result<()> {
        match Tracee::seize(tid, true) {
            Ok(_) if on_exec => _ = self.threads.insert(tid, Followed { pid, pace: Pace::default() }),
            Ok(_) => {
                self.add(pid, tid);
                self.to_interrupt.push(tid);
            }
            // A thread that is seized already made it, and it will stop by itself.
            Err(_) if Status::of(tid).is_ok_and(|status| machine::is_own_thread(status.tracer)) => {
                self.add(pid, tid);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Interrupts the threads that need it, where that can do no harm now. True once none is left.
    ///
    /// When stopping, a thread in a wait that an interrupt would prolong is waited for only while `patient`.
    pub fn interrupt_some(&mut self, patient: bool) -> bool {
        let mut tended = FxHashSet::default();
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
                // It fails only for a thread that has ended.
                let _ = Tracee(tid).interrupt();
            }
        }
        self.to_interrupt.is_empty()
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

    fn add(&mut self, pid: Pid, tid: Pid) {
        self.threads.insert(tid, Followed { pid, pace: Pace::default() });
        if let (Trigger::Timers(timers), false) = (&mut self.trigger, self.stopping) {
            timers.want(pid, tid);
        }
    }

    fn remove(&mut self, tid: Pid) {
        if let (Some(thread), Trigger::Timers(timers)) = (self.threads.remove(&tid), &mut self.trigger) {
            if thread.pid == tid { timers.forget(tid) } else { timers.retire(thread.pid, tid) }
        }
    }

    /// A new thread's first stop and its creator's report of it come in either order.
    fn meet(&mut self, tid: Pid, recorder: &mut Recorder) {
        let new = |status: &Status| status.tracer != 0 && proc::is_alive(tid);
        let Some(status) = (!self.follows(tid)).then(|| Status::of(tid).ok().filter(new)).flatten() else {
            return;
        };
        if status.pid == tid {
            recorder.tasks.start_process(tid, status.parent, recorder.now());
        }
        recorder.tasks.start_thread(
            status.pid,
            tid,
            Some(if status.pid == tid { status.parent } else { status.pid }),
            recorder.now(),
        );
        self.add(status.pid, tid);
    }

    fn exec(&mut self, stop: &mut Stop) -> io::Result<()> {
        let pid = stop.tid();
        self.remove(stop.tracee.event_message()?);
        self.remove(pid);
        stop.recorder.tasks.exec(pid, proc::name(pid).unwrap_or_default(), stop.recorder.now());
        stop.recorder.tasks.learn_program(pid, None);
        stop.recorder.reload_mappings(pid, pid);
        let objection = match proc::runs_privileged_file(pid) {
            true => Some(match hands_off::repeat_exec(stop) {
                Ok(()) => "it is set-uid or has capabilities, which tracing would take away".to_owned(),
                Err(error) => format!("it is set-uid, and ran without its privileges because {error}"),
            }),
            false => hands_off::objection(pid, stop.recorder),
        };
        if let Some(objection) = objection {
            let name = stop.recorder.name(pid);
            stop.recorder
                .notice(Notice::warning(format!("{name} and its children were not sampled: {objection}.")));
            stop.recorder.tasks.lose_sight_of(pid);
            stop.answer = Answer::Detach;
            return Ok(());
        }
        self.add(pid, pid);
        if let Trigger::Timers(_) = self.trigger {
            stop.answer = Answer::Given;
            let trap = inject::pause(stop.tracee, stop.changes)?;
            stop.changes.put_back(pid, trap);
        }
        Ok(())
    }
}

impl Policy for Follower {
    fn examine(&mut self, stop: &mut Stop) -> io::Result<()> {
        let tid = stop.tid();
        match stop.trap {
            Trap::Exec => return self.exec(stop),
            Trap::Spawned => self.meet(stop.tracee.event_message()?, stop.recorder),
            _ => self.meet(tid, stop.recorder),
        }
        let Some(Followed { pid, pace }) = self.threads.get_mut(&tid) else { return Ok(()) };
        match &mut self.trigger {
            Trigger::Timers(timers) => {
                if let Some(periods) = Timers::periods_at(stop)? {
                    let context = stop.context()?;
                    repair::restart_if_interrupted(stop.tracee, &context)?;
                    stop.answer = Answer::Swallow;
                    if !self.stopping {
                        stop.take_paced_sample(*pid, &context, Weight::periods(periods), pace).in_kernel =
                            context.syscall().is_some();
                        stop.recorder.tasks.refresh_thread_name(tid);
                    }
                }
                if matches!(stop.trap, Trap::Paused | Trap::Group(_)) || stop.answer == Answer::Swallow {
                    timers.tend(*pid, stop)?;
                }
            }
            // This stop may have used up the interrupt that cut the call short, and the repair needs a pause.
            Trigger::Syscalls(_) if self.stopping => {
                if stop.trap == Trap::Syscall && !stop.tracee.is_entering_syscall()? {
                    stop.tracee.interrupt()?;
                }
            }
            Trigger::Syscalls(counter) => {
                self.to_interrupt.retain(|&waiting| waiting != tid);
                if stop.trap == Trap::Syscall
                    && stop.tracee.is_entering_syscall()?
                    && let Some(weight) = counter.count(stop.recorder.now())
                {
                    stop.take_sample(*pid, &stop.context()?.at_syscall_instruction(), weight);
                    stop.recorder.tasks.refresh_thread_name(tid);
                }
            }
        }
        Ok(())
    }

    fn thread_ended(&mut self, tid: Pid, recorder: &mut Recorder) {
        self.remove(tid);
        recorder.end_thread(tid, recorder.now());
    }

    fn releases(&mut self, tid: Pid) -> bool {
        self.stopping && self.threads.remove(&tid).is_some()
    }

    fn stops_at_syscalls(&self) -> bool {
        matches!(self.trigger, Trigger::Syscalls(_)) && !self.stopping
    }
}
