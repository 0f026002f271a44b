//! The outer frames of a deep stack, for as long as they stay put.
//!
//! A stop costs a thread ten times what the kernel's copy does. So at a stop, a hardware watchpoint is set
//! on a return address that the copy can reach. That word is read when its call returns, and written before
//! another call can take its place. Until the watchpoint fires, then, the frames beyond it are the same, and
//! a copy that unwinds to it is a whole stack.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use vesper_kernel::perf::{PerfEvent, Ring, STACK_COPY};
use vesper_kernel::{Pid, proc};
use vesper_unwind::{Frame, Unwound};

use super::x86_64::{self, Context};
use crate::recorder::Recorder;

/// Half of the copy, so that the stack can grow and shrink by as much.
const ANCHOR_DISTANCE: u64 = STACK_COPY as u64 / 2;
const COPY_REACH: u64 = STACK_COPY as u64 - 4096;
/// How far above a stack's root its thread's own data, or the process's arguments, may begin.
const ROOT_SLACK: u64 = 64 << 10;

/// The stops that a base must last through, at first. A few samples are cut whenever one gives way.
const FIRST_PROBATION: u64 = 8;
const SHORT_LIFE_NS: u64 = 1_000_000_000;
const LONGEST_REST: u64 = 512;

/// A hypervisor may accept a watchpoint and never fire it, which here would mean wrong roots.
static WATCHPOINTS_FIRE: LazyLock<bool> = LazyLock::new(|| {
    static WORD: AtomicU64 = AtomicU64::new(0);
    PerfEvent::watch_word(0, WORD.as_ptr() as u64).is_ok_and(|watchpoint| {
        WORD.store(1, Ordering::SeqCst);
        watchpoint.next_time().is_some()
    })
});

pub struct Base {
    watchpoint: Ring,
    /// The stack pointer of the first of `frames`, which go out to the root.
    stack_pointer: u64,
    frames: Vec<Frame>,
    since: u64,
}

impl Base {
    /// For a stopped thread whose whole stack has just been unwound.
    fn watch(pid: Pid, tid: Pid, context: &Context, recorder: &Recorder) -> Option<Base> {
        let Unwound { frames, stack_pointers } = &recorder.unwound;
        // A goroutine or a fiber can move to a thread that has no watchpoint, and change its frames there.
        let top =
            if tid == pid { proc::auxiliary_value(pid, libc::AT_RANDOM)? } else { context.thread_pointer() };
        (top.wrapping_sub(*stack_pointers.last()?) < ROOT_SLACK && *WATCHPOINTS_FIRE).then_some(())?;
        let near =
            stack_pointers.iter().take_while(|sp| sp.wrapping_sub(context.sp()) <= ANCHOR_DISTANCE).count();
        let anchor = frames[..near].iter().rposition(|frame| frame.is_call)?;
        let stack_pointer = stack_pointers[anchor];
        let watchpoint = PerfEvent::watch_word(tid, x86_64::return_address_slot(stack_pointer)).ok()?;
        Some(Base { watchpoint, stack_pointer, frames: frames[anchor..].to_vec(), since: recorder.now() })
    }

    pub fn since(&self) -> u64 {
        self.since
    }

    /// Replaces the outer end of the stack that was last unwound, which is from `time`.
    pub fn complete(&self, time: u64, recorder: &mut Recorder) -> bool {
        let Some(anchor) = self.position(time, recorder) else { return false };
        recorder.unwound.frames.splice(anchor.., self.frames.iter().copied());
        true
    }

    fn position(&self, time: u64, recorder: &Recorder) -> Option<usize> {
        let until = self.watchpoint.next_time().map_or(u64::MAX, |fired| recorder.elapsed(fired));
        let Unwound { frames, stack_pointers } = &recorder.unwound;
        let mut places = frames.iter().zip(stack_pointers);
        let anchor = places.position(|(frame, sp)| *sp == self.stack_pointer && *frame == self.frames[0]);
        anchor.filter(|_| (self.since..until).contains(&time))
    }
}

/// Looks for a base that is worth relying on, while a thread is being stopped.
#[derive(Default)]
pub struct Trial {
    candidate: Option<Base>,
    stops_lasted: u64,
    stops_to_rest: u64,
    last_rest: u64,
    disappointments: u32,
}

impl Trial {
    /// Called at each stop that gave a whole stack. Returns a base once it has proved itself.
    pub fn advance(&mut self, pid: Pid, tid: Pid, context: &Context, recorder: &Recorder) -> Option<Base> {
        let holds = |base: &Base| {
            base.stack_pointer.wrapping_sub(context.sp()) < COPY_REACH
                && base.position(recorder.now(), recorder).is_some()
        };
        match &self.candidate {
            Some(base) if holds(base) => self.stops_lasted += 1,
            Some(_) => self.rest(),
            None if self.stops_to_rest > 0 => self.stops_to_rest -= 1,
            None => match Base::watch(pid, tid, context, recorder) {
                Some(base) => (self.candidate, self.stops_lasted) = (Some(base), 0),
                None => self.rest(),
            },
        }
        self.candidate.take_if(|_| self.stops_lasted >= FIRST_PROBATION << (3 * self.disappointments).min(30))
    }

    pub fn note_lifetime(&mut self, lifetime_ns: u64) {
        self.disappointments += u32::from(lifetime_ns < SHORT_LIFE_NS);
    }

    pub fn abandon(&mut self) {
        self.candidate = None;
    }

    fn rest(&mut self) {
        self.last_rest = (2 * self.last_rest).clamp(4, LONGEST_REST);
        (self.candidate, self.stops_to_rest) = (None, self.last_rest);
    }
}
