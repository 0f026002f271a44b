//! The kernel's own account of the family's forks, execs and exits, which no process can slip past.

use std::os::fd::{AsFd, BorrowedFd};

use vesper_kernel::Pid;
use vesper_kernel::perf::{Counter, Output, PerfEvent, Record, Request, Ring, Scope};
use vesper_sampler::cpus::online_cpus;
use vesper_sampler::machine::Obstacle;

const RING_SIZE: usize = 128 << 10;

#[derive(Default)]
pub struct Witness {
    /// One for each CPU, from the first root on.
    rings: Vec<Ring>,
    events: Vec<PerfEvent>,
}

impl Witness {
    /// `root` is held before its `exec`.
    pub fn follow(&mut self, root: Pid) -> Result<(), Obstacle> {
        let mut events = Vec::new();
        for (index, cpu) in online_cpus().into_iter().enumerate() {
            let open = |output, scope, tid| {
                let request = Request { counter: Counter::DUMMY, output, scope };
                PerfEvent::open(request, tid, tid == root).map_err(|error| Obstacle::of_perf(&error))
            };
            if self.rings.len() == index {
                let owner = open(Output::Ring { wake_bytes: 1 }, Scope::Cpu(cpu), 0)?;
                self.rings.push(Ring::map(owner, RING_SIZE).map_err(|_| Obstacle::of_locked_memory())?);
            }
            let event = open(Output::Lifecycle, Scope::Family { cpu: Some(cpu) }, root)?;
            event.write_to(&self.rings[index]).map_err(|error| Obstacle::of_perf(&error))?;
            events.push(event);
        }
        self.events.append(&mut events);
        Ok(())
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.rings.iter().map(Ring::as_fd)
    }

    /// In order of time, on the monotonic clock.
    pub fn read(&mut self, until_ns: u64, mut each: impl FnMut(Record, u64)) {
        let due = |ring: &Ring| ring.next_time().filter(|&time| time <= until_ns);
        while let Some((time, ring)) =
            self.rings.iter_mut().filter_map(|ring| Some((due(ring)?, ring))).min_by_key(|(time, _)| *time)
        {
            ring.consume(|bytes| {
                Record::parse(bytes, false).into_iter().for_each(|record| each(record, time))
            });
        }
    }
}
