use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use vesper_kernel::Pid;
use vesper_kernel::perf::{Counter, Output, PerfEvent, Request, Ring, Scope, Totals};

use super::rings::{CpuRings, Rings};

const FINAL_COUNT_RING: usize = 16 << 10;

/// The events of one family. Closing them takes the inherited copies away too.
#[derive(Default)]
pub struct Events {
    /// The CPU time of each descendant thread at its exit.
    pub final_counts: Vec<Ring>,
    /// Keeps the kernel from trading the first thread's events for a child's copies at a context switch,
    /// after which the child would report no count.
    uninherited: Option<PerfEvent>,
    samples: Vec<PerfEvent>,
    /// On all CPUs, and switched with the samples. An event's own time enabled is short of what its threads spend on
    /// other CPUs before they exit.
    clocks: Vec<PerfEvent>,
    lifecycle: Vec<PerfEvent>,
    is_stopped: bool,
}

/// When an event begins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Now,
    OnExec,
    WhenEnabled,
}

impl Events {
    /// Returns the ids of the sampling events.
    pub fn open(
        &mut self,
        tid: Pid,
        rings: &Rings,
        sampling: Request,
        start: Start,
        is_sampling: bool,
    ) -> io::Result<Vec<u64>> {
        let open = |request, ring: BorrowedFd, start| {
            let event = PerfEvent::open(request, tid, start == Start::OnExec)?;
            event.write_to(ring)?;
            if start == Start::Now {
                event.enable()?;
            }
            io::Result::Ok(event)
        };
        if self.uninherited.is_none() {
            self.count_descendants(tid, rings, start)?;
        }
        let (mut samples, mut absent) = (Vec::new(), None);
        for (rings, lifecycle_ring) in rings.cpus.iter().zip(rings.lookout.rings()) {
            let scope = Scope::Family { cpu: Some(rings.cpu) };
            let lifecycle = Request { counter: Counter::DUMMY, output: Output::Lifecycle, scope };
            self.lifecycle.push(open(lifecycle, lifecycle_ring, start)?);
            let start = if is_sampling { start } else { Start::WhenEnabled };
            match open(Request { scope, ..sampling }, rings.samples.as_fd(), start) {
                // Of two kinds of core, one may lack the counter.
                Err(error) if sampling.counter.is_hardware() && error.kind() == io::ErrorKind::NotFound => {
                    absent = Some(error)
                }
                event => samples.push(event?),
            }
        }
        if let Some(error) = absent.filter(|_| samples.is_empty()) {
            return Err(error);
        }
        let ids = samples.iter().map(PerfEvent::id).collect();
        self.samples.extend(samples);
        if sampling.counter != Counter::TASK_CLOCK {
            let (output, scope) = (Output::Ring { wake_bytes: 0 }, Scope::Family { cpu: None });
            let request = Request { counter: Counter::TASK_CLOCK, output, scope };
            let clock = PerfEvent::open(request, tid, is_sampling && start == Start::OnExec)?;
            if is_sampling && start == Start::Now {
                clock.enable()?;
            }
            self.clocks.push(clock);
        }
        ids
    }

    /// Each CPU's count has a ring to itself, since it is written from whichever CPU a thread exits on.
    fn count_descendants(&mut self, tid: Pid, rings: &Rings, start: Start) -> io::Result<()> {
        let idle =
            Request { counter: Counter::DUMMY, output: Output::Ring { wake_bytes: 0 }, scope: Scope::Thread };
        self.uninherited = Some(PerfEvent::open(idle, tid, false)?);
        let ring = |rings: &CpuRings| {
            let scope = Scope::Family { cpu: Some(rings.cpu) };
            let request = Request { counter: Counter::TASK_CLOCK, output: Output::FinalCounts, scope };
            let event = PerfEvent::open(request, tid, start == Start::OnExec)?;
            if start == Start::Now {
                event.enable()?;
            }
            Ring::map(event, FINAL_COUNT_RING)
        };
        // Without room for them, the CPU time of a process that is reaped at once stays unknown.
        self.final_counts = rings.cpus.iter().map(ring).collect::<io::Result<_>>().unwrap_or_default();
        Ok(())
    }

    pub fn set_sampling(&self, is_on: bool) {
        // It fails only for a bad descriptor.
        let set = if is_on && !self.is_stopped { PerfEvent::enable } else { PerfEvent::disable };
        self.samples.iter().chain(&self.clocks).for_each(|event| _ = set(event));
    }

    /// For good.
    pub fn stop(&mut self) {
        self.is_stopped = true;
        self.set_sampling(false);
    }

    /// Of each sampling event.
    pub fn totals(&self) -> impl Iterator<Item = Totals> {
        self.samples.iter().map(PerfEvent::totals)
    }

    /// For how long the sampling events should have counted. Zero where they are clocks themselves.
    pub fn due_ns(&self) -> u64 {
        self.clocks.iter().flat_map(PerfEvent::count).sum()
    }

    pub fn has_lost_lifecycle(&self) -> bool {
        self.lifecycle.iter().any(|event| event.totals().lost.is_some_and(|lost| lost > 0))
    }
}
