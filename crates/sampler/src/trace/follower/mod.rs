//! Follows a whole family of processes with ptrace, where no perf events tell of forks, execs and exits.

mod interrupts;

use std::io;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use vesper_kernel::Pid;
use vesper_kernel::proc::{self, Status};
use vesper_kernel::ptrace::Tracee;
use vesper_kernel::tracing_thread::TracingThread;
use vesper_kernel::wait::Trap;
use vesper_profile::Notice;

use super::hands_off::Objections;
use super::stop::{Answer, Pace, Stop};
use super::{Policy, SyscallCounter, Timers, hands_off, inject, repair};
use crate::family::FamilyId;
use crate::machine;
use crate::recorder::Recorder;
use crate::tally::Weight;

pub enum Trigger {
    Timers(Timers),
    Syscalls(SyscallCounter),
}

pub struct Follower {
    family: FamilyId,
    trigger: Trigger,
    tracer: Arc<TracingThread>,
    threads: FxHashMap<Pid, Followed>,
    /// At an attach and at the end: threads that may need a stop that they would not come to by themselves.
    to_interrupt: Vec<Pid>,
    stopping: bool,
    objections: Objections,
}

struct Followed {
    pid: Pid,
    pace: Pace,
    /// It does not stop at system calls, since nothing was switched on at its last stop.
    runs_free: bool,
    /// Its next call is one that began before it was made to stop at them.
    is_restarting: bool,
}

impl Followed {
    fn new(pid: Pid) -> Followed {
        Followed { pid, pace: Pace::default(), runs_free: false, is_restarting: false }
    }
}

impl Follower {
    pub fn new(family: FamilyId, trigger: Trigger, tracer: Arc<TracingThread>) -> Follower {
        Follower {
            family,
            trigger,
            tracer,
            threads: FxHashMap::default(),
            to_interrupt: Vec::new(),
            stopping: false,
            objections: Objections::default(),
        }
    }

    pub fn follows(&self, tid: Pid) -> bool {
        self.threads.contains_key(&tid)
    }

    /// Follows the thread and all that it makes: from its next `exec`, or else from its first stop.
    pub fn follow(&mut self, pid: Pid, tid: Pid, on_exec: bool) -> io::Result<()> {
        match self.tracer.run(|| Tracee::seize(tid, true))? {
            Ok(_) if on_exec => _ = self.threads.insert(tid, Followed::new(pid)),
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

    fn add(&mut self, pid: Pid, tid: Pid) {
        self.threads.insert(tid, Followed::new(pid));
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
            recorder.switches.catch_up();
            recorder.fork(tid, status.parent, recorder.now());
            recorder.tasks.set_family(tid, self.family);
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
        stop.recorder.tasks.learn_program(pid);
        stop.recorder.reload_mappings(pid, pid);
        let objection = match proc::runs_privileged_file(pid) {
            true => Some(match hands_off::repeat_exec(stop) {
                Ok(()) => "it is set-uid or has capabilities, which tracing would take away".to_owned(),
                Err(error) => format!("it is set-uid, and ran without its privileges because {error}"),
            }),
            false => self.objections.to(pid, stop.recorder),
        };
        if let Some(objection) = objection {
            let name = stop.recorder.name(pid);
            stop.recorder
                .notice(Notice::warning(format!("{name} and its children were not sampled: {objection}.")));
            stop.recorder.tasks.lose_sight_of(pid, &objection);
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
        let Some(Followed { pid, pace, runs_free, is_restarting }) = self.threads.get_mut(&tid) else {
            return Ok(());
        };
        match &mut self.trigger {
            Trigger::Timers(timers) => {
                if let Some(periods) = timers.periods_at(stop)? {
                    let context = stop.context()?;
                    repair::restart_if_interrupted(stop.tracee, &context)?;
                    stop.answer = Answer::Swallow;
                    if stop.recorder.switches.is_idle() {
                        timers.rest(*pid);
                    } else if !self.stopping && stop.is_recorded(*pid) {
                        stop.take_paced_sample(*pid, &context, Weight::periods(periods), pace).in_kernel =
                            context.syscall().is_some();
                        stop.recorder.tasks.refresh_thread_name(tid);
                        let doubt = timers.doubt(periods, context.syscall());
                        doubt.into_iter().for_each(|notice| stop.recorder.notice(notice));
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
                let ran_free = std::mem::replace(runs_free, stop.recorder.switches.is_idle());
                let is_entering = stop.trap == Trap::Syscall && stop.tracee.is_entering_syscall()?;
                let is_new_call = is_entering && !std::mem::take(is_restarting);
                if ran_free && stop.trap == Trap::Paused {
                    *is_restarting = !*runs_free && repair::will_restart(&stop.context()?);
                }
                if is_new_call
                    && stop.is_recorded(*pid)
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

    fn stops_at_syscalls(&self, tid: Pid) -> bool {
        let runs_free = self.threads.get(&tid).is_some_and(|thread| thread.runs_free);
        matches!(self.trigger, Trigger::Syscalls(_)) && !self.stopping && !runs_free
    }
}
