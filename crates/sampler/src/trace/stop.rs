use std::io;

use vesper_kernel::Pid;
use vesper_kernel::ptrace::Tracee;
use vesper_kernel::wait::Trap;
use vesper_unwind::Cut;

use super::changes::Changes;
use super::x86_64::Context;
use crate::recorder::Recorder;
use crate::tally::Weight;

/// A thread is held for at most about one part in this many of its time.
const HELD_AT_MOST_ONE_IN: u64 = 6;

/// A stop that a policy is asked about, and how the tracer is to answer it.
pub struct Stop<'a> {
    pub tracee: Tracee,
    pub trap: Trap,
    pub recorder: &'a mut Recorder,
    pub changes: &'a mut Changes,
    pub answer: Answer,
    /// Charged once the thread runs again.
    pub sample: Option<Taken>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// As if the thread were not traced.
    PassOn,
    /// The signal is Vesper's own.
    Swallow,
    /// Stop tracing the thread, and deliver no signal.
    Detach,
    /// The policy has resumed the thread, or put a later stop in the queue.
    Given,
}

pub struct Taken {
    /// `None` repeats the thread's last stack.
    pub outcome: Option<Result<(), Cut>>,
    pub in_kernel: bool,
    pub weight: Weight,
}

/// Keeps a very deep stack from holding its thread for longer than the thread runs.
#[derive(Default)]
pub struct Pace {
    last_cost: u64,
    rest_until: u64,
}

impl Stop<'_> {
    pub fn tid(&self) -> Pid {
        self.tracee.0
    }

    pub fn context(&self) -> io::Result<Context> {
        self.tracee.registers().map(Context)
    }

    pub fn is_recorded(&self, pid: Pid) -> bool {
        self.recorder.switches.record_now(pid, self.tracee.0)
    }

    pub fn take_sample(&mut self, pid: Pid, context: &Context, weight: Weight) -> &mut Taken {
        let outcome = Some(self.recorder.unwind_in_place(pid, self.tid(), context.for_unwinding()));
        self.sample.insert(Taken { outcome, in_kernel: false, weight })
    }

    pub fn take_paced_sample(
        &mut self,
        pid: Pid,
        context: &Context,
        weight: Weight,
        pace: &mut Pace,
    ) -> &mut Taken {
        let start = self.recorder.now();
        if start < pace.rest_until && self.recorder.last_stack(self.tid()).is_some() {
            return self.sample.insert(Taken { outcome: None, in_kernel: false, weight });
        }
        let outcome = Some(self.recorder.unwind_in_place(pid, self.tid(), context.for_unwinding()));
        let cost = self.recorder.now() - start;
        // The lesser of two, since the first sight of a module or a preemption says nothing of the next stop.
        pace.rest_until = start + HELD_AT_MOST_ONE_IN * cost.min(pace.last_cost);
        pace.last_cost = cost;
        self.sample.insert(Taken { outcome, in_kernel: false, weight })
    }
}
