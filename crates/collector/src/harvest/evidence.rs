//! What is seen of one thread from outside, between two readings of its tree.
//!
//! Perf events tell which function is running, and whether it is in a probe. Only a look at the thread's current
//! node tells the path, and what it is waiting in.

use rustc_hash::FxHashMap;
use vesper_kernel::perf::{Counter, Output, PerfEvent, Rate, Record, Request, Ring, Scope};
use vesper_kernel::{Pid, proc};
use vesper_sampler::machine::Obstacle;
use vesper_unwind::{StackCopy, Unwinder};

use crate::modules::{Hit, Space};

/// No multiple of a common period.
const SAMPLE_NS: u64 = 503_003;
/// Enough to get out of most library calls.
const STACK_BYTES: u32 = 1024;
const RING_SIZE: usize = 64 << 10;
const READY_PERIOD_NS: u64 = 5_000_000;
/// A look that comes late stands for no more than this, unless the thread has not moved.
const LONGEST_LOOK_NS: u64 = 4_000_000;

/// In nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Looks {
    pub all: u64,
    /// In one call from one look to the next, and not seen to run.
    pub stuck: u64,
}

#[derive(Default)]
pub struct Evidence {
    /// By node.
    pub looks: FxHashMap<u32, Looks>,
    pub hits: FxHashMap<Hit, u32>,
    /// The time that the samples stand for, with those that were lost.
    pub sampled_ns: u64,
    /// The thread was ready to run, and had no core.
    pub preempted_ns: u64,
}

#[derive(Default)]
pub struct Observer {
    pub evidence: Evidence,
    /// `None` until the thread has hot paths.
    ring: Option<Option<Ring>>,
    /// The node and its count at the last look.
    last: (u32, u64),
    /// Its whole wait for a core, and how long ago that was read.
    ready_ns: Option<u64>,
    unread_ns: u64,
}

impl Observer {
    pub fn wants_events(&self) -> bool {
        self.ring.is_none()
    }

    pub fn open_events(&mut self, tid: Pid) -> Result<(), Obstacle> {
        (self.ring, self.ready_ns) = (Some(None), proc::ready_ns(tid));
        let output = Output::Glimpses { rate: Rate::Period(SAMPLE_NS), stack: STACK_BYTES };
        let request = Request { counter: Counter::TASK_CLOCK, output, scope: Scope::Thread };
        let event = PerfEvent::open(request, tid, false).and_then(|event| event.enable().map(|()| event));
        let event = event.map_err(|error| Obstacle::of_perf(&error))?;
        self.ring = Some(Some(Ring::map(event, RING_SIZE).map_err(|_| Obstacle::of_locked_memory())?));
        Ok(())
    }

    /// For a thread that has ended, or that is off and would only be slowed.
    pub fn close_events(&mut self) {
        self.ring = None;
    }

    /// Returns whether the thread has run.
    pub fn read_samples(&mut self, space: &Space, unwinder: &mut Unwinder) -> bool {
        let (Some(Some(ring)), mut has_run) = (&mut self.ring, false) else { return false };
        while ring.next_time().is_some() {
            ring.consume(|bytes| {
                let sample = match Record::parse(bytes, false) {
                    Some(Record::Sample(sample)) => sample,
                    Some(Record::Lost(count)) => return self.evidence.sampled_ns += count * SAMPLE_NS,
                    _ => return,
                };
                self.evidence.sampled_ns += SAMPLE_NS;
                let Some((registers, start)) = sample.registers.map(vesper_sampler::from_perf) else {
                    return;
                };
                let hit = space.hit(registers, StackCopy { start, bytes: sample.stack }, unwinder);
                *self.evidence.hits.entry(hit).or_default() += 1;
                has_run = true;
            });
        }
        has_run
    }

    /// For a thread that has just run.
    pub fn note_preemption(&mut self, tid: Pid, since_ns: u64) {
        self.unread_ns += since_ns;
        if let Some(before) = self.ready_ns.filter(|_| self.unread_ns >= READY_PERIOD_NS) {
            let now = proc::ready_ns(tid).unwrap_or(before);
            self.evidence.preempted_ns += now.saturating_sub(before);
            (self.ready_ns, self.unread_ns) = (Some(now), 0);
        }
    }

    /// Returns whether the thread has moved since the last look, which was `since_ns` ago.
    pub fn look(&mut self, node: u32, calls: u64, has_run: bool, since_ns: u64) -> bool {
        let has_stayed = std::mem::replace(&mut self.last, (node, calls)) == (node, calls);
        let looks = self.evidence.looks.entry(node).or_default();
        looks.all += if has_stayed { since_ns } else { since_ns.min(LONGEST_LOOK_NS) };
        looks.stuck += if has_stayed && !has_run { since_ns } else { 0 };
        has_run || !has_stayed
    }
}
