//! Stacks that go on past the kernel's copy. A thread that has them is seized and given a second perf
//! event, which raises a signal in user mode only. Its stack is read at that signal's stop.
//! The thread is let go when its stack has become shallow, or has a `base` that stays put.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use vesper_kernel::perf::{Counter, Output, PerfEvent, Rate, Request, Scope};
use vesper_kernel::proc::{self, Status};
use vesper_kernel::ptrace::{Origin, Tracee};
use vesper_kernel::tracing_thread::TracingThread;
use vesper_kernel::wait::Trap;
use vesper_kernel::{Pid, open_files};

use super::base::{Base, Trial};
use super::stop::{Answer, Pace, Stop};
use super::{LIBC_SIGNAL, Policy, hands_off, repair};
use crate::cut::Reach;
use crate::recorder::Recorder;
use crate::tally::Weight;

/// Tracing is not free of effects, so a thread is seized only when more than one sample in this many is cut.
const TOLERATED_ONE_IN: u64 = 300;
const CERTAINLY_OFTEN: u64 = 8;
/// A thread is let go after this many shallow stacks in a row, and after twice as many the next time.
const FIRST_PATIENCE: u64 = 1000;
const SHALLOW_BYTES: u64 = 56 << 10;
const RETRY_BLOCKED_NS: u64 = 50_000_000;
const SIGNAL_ROOM: u64 = 16;

pub struct DeepStacks {
    counter: Counter,
    rate: Rate,
    threads: FxHashMap<Pid, Thread>,
    tracer: Arc<TracingThread>,
    is_stopped: bool,
}

#[derive(Default)]
struct Thread {
    cut: u64,
    reach: Reach,
    retry_at: u64,
    /// While the stops stood in for the kernel's copies.
    stopping: Range<u64>,
    times_seized: u32,
    seizure: Option<Seizure>,
    base: Option<Base>,
    trial: Trial,
}

struct Seizure {
    pid: Pid,
    /// Closed once the signal is found blocked. The thread is let go when the pending one arrives.
    event: Option<PerfEvent>,
    descriptor: i32,
    signal: i32,
    count: u64,
    copies_since_stop: u32,
    shallow_run: u64,
    pace: Pace,
}

impl DeepStacks {
    pub fn new(counter: Counter, rate: Rate, tracer: Arc<TracingThread>) -> DeepStacks {
        DeepStacks { counter, rate, threads: FxHashMap::default(), tracer, is_stopped: false }
    }

    /// Whether a sample from the ring is to be dropped, because stops cover that time.
    pub fn replaces_sample(&mut self, tid: Pid, time: u64, in_kernel: bool) -> bool {
        let Some(thread) = self.threads.get_mut(&tid).filter(|thread| thread.stopping.contains(&time)) else {
            return false;
        };
        let Some(seizure) = thread.seizure.as_mut().filter(|_| !in_kernel) else { return true };
        seizure.copies_since_stop += 1;
        let held_back = |status: Status| {
            let is_held = |signal| status.pending.contains(signal) && status.blocked.contains(signal);
            is_held(seizure.signal) || seizure.may_be_replaced(&status) && is_held(libc::SIGIO)
        };
        if seizure.copies_since_stop < 2 || !Status::of(tid).is_ok_and(held_back) {
            return true;
        }
        (seizure.event, thread.stopping.end, thread.reach) = (None, time, Reach::SignalBlocked);
        false
    }

    /// Finishes the stack that was last unwound from the thread's watched base, if that still holds.
    pub fn complete_copy(&mut self, tid: Pid, time: u64, recorder: &mut Recorder) -> bool {
        let Some(thread) = self.threads.get_mut(&tid) else { return false };
        let completed = thread.base.as_ref().is_some_and(|base| base.complete(time, recorder));
        if let Some(base) = thread.base.take_if(|base| !completed && time >= base.since()) {
            thread.trial.note_lifetime(time - base.since());
            // It is known to be deep, so there is no need to see more cuts first.
            thread.cut = CERTAINLY_OFTEN;
        }
        completed
    }

    pub fn forget_base(&mut self, tid: Pid) {
        self.threads.entry(tid).and_modify(|thread| thread.base = None);
    }

    /// Starts stopping the thread if its copies are cut too often. Returns why this one was not read further.
    pub fn note_cut_copy(&mut self, pid: Pid, tid: Pid, recorder: &Recorder) -> Reach {
        let (counter, rate, now) = (self.counter, self.rate, recorder.now());
        let thread = self.threads.entry(tid).or_default();
        thread.cut += 1;
        let samples = recorder.tasks.thread(tid).map_or(0, |thread| thread.samples);
        let often =
            thread.cut >= 2 && (thread.cut >= CERTAINLY_OFTEN || thread.cut * TOLERATED_ONE_IN > samples);
        if often
            && thread.seizure.is_none()
            && thread.base.is_none()
            && now >= thread.retry_at
            && !self.is_stopped
        {
            match Seizure::start(pid, tid, counter, rate, &self.tracer, recorder) {
                Ok(seizure) => {
                    (thread.seizure, thread.reach) = (Some(seizure), Reach::NotYet);
                    thread.stopping = recorder.now()..u64::MAX;
                    thread.times_seized += 1;
                }
                Err(Reach::SignalBlocked) => {
                    (thread.reach, thread.retry_at) = (Reach::SignalBlocked, now + RETRY_BLOCKED_NS)
                }
                Err(reach) => (thread.reach, thread.retry_at) = (reach, u64::MAX),
            }
        }
        thread.reach
    }

    pub fn forget(&mut self, tid: Pid) {
        self.threads.remove(&tid);
    }

    /// Ends the signals. Returns whether one may still be on its way.
    pub fn stop(&mut self) -> bool {
        self.is_stopped = true;
        let events = self.threads.values_mut().filter_map(|thread| thread.seizure.as_mut()?.event.take());
        events.count() > 0
    }
}

impl Seizure {
    fn start(
        pid: Pid,
        tid: Pid,
        counter: Counter,
        rate: Rate,
        tracer: &TracingThread,
        recorder: &Recorder,
    ) -> Result<Seizure, Reach> {
        let status = Status::of(tid).ok().filter(|_| proc::is_alive(tid)).ok_or(Reach::NotYet)?;
        // Either is harmless if Vesper dies with one on its way. Threaded programs often block SIGURG, and Go
        // needs it for itself, but those have a handler for the other.
        let can_queue = status.caught.contains(LIBC_SIGNAL) && has_signal_room(&status);
        let signal = if can_queue { LIBC_SIGNAL } else { libc::SIGURG };
        if hands_off::has_leak_sanitizer(pid, recorder) {
            return Err(Reach::LeakSanitizer);
        } else if status.tracer != 0 {
            return Err(Reach::Debugger);
        } else if status.blocked.contains(signal) {
            return Err(Reach::SignalBlocked);
        }
        let request = Request { counter, output: Output::Overflows(rate), scope: Scope::Thread };
        let start = || {
            let event = PerfEvent::open(request, tid, false)?;
            event.signal_thread(tid, signal)?;
            tracer.run(|| Tracee::seize(tid, false))??;
            event.enable().map(|()| event)
        };
        let event = start().map_err(|_| if proc::is_alive(tid) { Reach::Denied } else { Reach::NotYet })?;
        let (descriptor, pace) = (event.as_fd().as_raw_fd(), Pace::default());
        Ok(Seizure {
            pid,
            event: Some(event),
            descriptor,
            signal,
            count: 0,
            copies_since_stop: 0,
            shallow_run: 0,
            pace,
        })
    }

    /// Where `ulimit -i` leaves no room to queue a real-time signal, the kernel sends SIGIO, which ends a program.
    fn may_be_replaced(&self, status: &Status) -> bool {
        self.signal == LIBC_SIGNAL && !has_signal_room(status)
    }

    /// At a SIGIO: whether it is surely the event's. One that may be is passed on, but ends the event.
    fn claims_sigio(&mut self, tracee: Tracee) -> io::Result<bool> {
        if self.signal != LIBC_SIGNAL || tracee.signal_origin()? != Origin::Kernel {
            return Ok(false);
        }
        let status = Status::of(tracee.0)?;
        let may_be_replaced = self.may_be_replaced(&status);
        // The queue may have drained since.
        let is_own = !status.caught.contains(libc::SIGIO)
            && (may_be_replaced || !open_files::any_raises_sigio(tracee.0));
        if is_own || may_be_replaced {
            self.event = None;
        }
        Ok(is_own)
    }
}

fn has_signal_room(status: &Status) -> bool {
    status.signal_room.is_none_or(|room| room >= SIGNAL_ROOM)
}

impl Policy for DeepStacks {
    fn examine(&mut self, stop: &mut Stop) -> io::Result<()> {
        if stop.trap == Trap::Exec {
            self.forget(stop.tracee.event_message()?);
            self.forget(stop.tid());
            stop.answer = Answer::Detach;
            if proc::runs_privileged_file(stop.tid()) {
                // On failure it runs without its privileges, as under any tracer.
                let _ = hands_off::repeat_exec(stop);
            }
            return Ok(());
        }
        let Some(thread) = self.threads.get_mut(&stop.tid()) else { return Ok(()) };
        let (Some(seizure), Trap::Signal(signal)) = (thread.seizure.as_mut(), stop.trap) else {
            return Ok(());
        };
        let is_own = match signal {
            libc::SIGIO => seizure.claims_sigio(stop.tracee)?,
            _ => {
                signal == seizure.signal
                    && stop.tracee.signal_origin()? == Origin::Descriptor(seizure.descriptor)
            }
        };
        if !is_own {
            if seizure.event.is_none() {
                thread.stopping.end = thread.stopping.end.min(stop.recorder.now());
            }
            return Ok(());
        }
        let context = stop.context()?;
        repair::restart_if_interrupted(stop.tracee, &context)?;
        stop.answer = Answer::Swallow;
        if stop.recorder.switches.is_idle() {
            seizure.event = None;
        }
        if let Some(event) = &seizure.event {
            let events = match self.rate {
                Rate::Period(period) => period,
                Rate::Frequency(_) => {
                    let count = event.count().unwrap_or(seizure.count);
                    count - std::mem::replace(&mut seizure.count, count)
                }
            };
            let (pid, weight) = (seizure.pid, Weight::events(events));
            if stop.is_recorded(pid)
                && stop.take_paced_sample(pid, &context, weight, &mut seizure.pace).outcome == Some(Ok(()))
            {
                let is_shallow = stop.recorder.unwound.extent() < SHALLOW_BYTES;
                seizure.shallow_run = if is_shallow { seizure.shallow_run + 1 } else { 0 };
                thread.base = thread.trial.advance(seizure.pid, stop.tid(), &context, stop.recorder);
            }
            seizure.copies_since_stop = 0;
        }
        let patience = FIRST_PATIENCE << (thread.times_seized - 1).min(20);
        if seizure.event.is_none() || thread.base.is_some() || seizure.shallow_run >= patience {
            // One that is let go only for a rest is known to be deep, and is seized again at its first cut copy.
            let cut = if stop.recorder.switches.is_idle() { CERTAINLY_OFTEN } else { 0 };
            (thread.seizure, thread.cut, stop.answer) = (None, cut, Answer::Detach);
            thread.trial.abandon();
            thread.stopping.end = thread.stopping.end.min(stop.recorder.now());
        }
        Ok(())
    }

    fn thread_ended(&mut self, tid: Pid, _: &mut Recorder) {
        self.forget(tid);
    }
}
