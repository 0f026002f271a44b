use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use vesper_kernel::perf::{Counter, Output, PerfEvent, Rate, Record, Request, Ring, STACK_COPY, Scope};
use vesper_kernel::{Pid, clock, proc};
use vesper_profile::Notice;

use super::reader::Reader;
use super::rings::{CpuRings, Rings};
use crate::recorder::Recorder;
use crate::trace::DeepStacks;

const FINAL_COUNT_RING: usize = 16 << 10;

/// Opens perf events on the targets, and reads their records in order of time.
pub struct Collector {
    rings: Rings,
    /// The CPU time of each descendant thread at its exit.
    final_counts: Vec<Ring>,
    /// Keeps the kernel from trading the first thread's events for a child's copies at a context switch,
    /// after which the child would report no count.
    uninherited: Option<PerfEvent>,
    sampling: Request,
    sample_events: Vec<PerfEvent>,
    lifecycle_events: Vec<PerfEvent>,
    reader: Reader,
    may_have_lost: bool,
}

impl Collector {
    pub fn new(rings: Rings, counter: Counter, rate: Rate, kernel: bool) -> Collector {
        Collector {
            rings,
            final_counts: Vec::new(),
            uninherited: None,
            sampling: Request { counter, output: Output::Samples { rate, kernel }, scope: Scope::Thread },
            sample_events: Vec::new(),
            lifecycle_events: Vec::new(),
            reader: Reader::new(counter, rate),
            may_have_lost: false,
        }
    }

    pub fn follows(&self, tid: Pid) -> bool {
        self.reader.counted_by.get(&tid) == Some(&tid)
    }

    /// Follows the thread and all that it makes: from its next `exec`, or else from now.
    pub fn follow(&mut self, tid: Pid, on_exec: bool) -> io::Result<()> {
        let open = |request, ring: &Ring| {
            let event = PerfEvent::open(request, tid, on_exec)?;
            event.write_to(ring)?;
            if !on_exec {
                event.enable()?;
            }
            io::Result::Ok(event)
        };
        self.reader.counted_by.insert(tid, tid);
        if self.uninherited.is_none() {
            self.count_descendants(tid, on_exec)?;
        }
        for rings in &self.rings.cpus {
            let scope = Scope::Family { cpu: Some(rings.cpu) };
            let lifecycle = Request { counter: Counter::DUMMY, output: Output::Lifecycle, scope };
            self.lifecycle_events.push(open(lifecycle, &rings.lifecycle)?);
            let event = open(Request { scope, ..self.sampling }, &rings.samples)?;
            self.reader.opened_on.insert(event.id()?, tid);
            self.sample_events.push(event);
        }
        Ok(())
    }

    /// Each CPU's count has a ring to itself, since it is written from whichever CPU a thread exits on.
    fn count_descendants(&mut self, tid: Pid, on_exec: bool) -> io::Result<()> {
        let idle =
            Request { counter: Counter::DUMMY, output: Output::Ring { wake_bytes: 0 }, scope: Scope::Thread };
        self.uninherited = Some(PerfEvent::open(idle, tid, false)?);
        let ring = |rings: &CpuRings| {
            let scope = Scope::Family { cpu: Some(rings.cpu) };
            let event = PerfEvent::open(
                Request { counter: Counter::TASK_CLOCK, output: Output::FinalCounts, scope },
                tid,
                on_exec,
            )?;
            if !on_exec {
                event.enable()?;
            }
            Ring::map(event, FINAL_COUNT_RING)
        };
        // Without room for them, the CPU time of a process that is reaped at once stays unknown.
        self.final_counts = self.rings.cpus.iter().map(ring).collect::<io::Result<_>>().unwrap_or_default();
        Ok(())
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.rings.cpus.iter().flat_map(|rings| [rings.samples.as_fd(), rings.lifecycle.as_fd()])
    }

    /// Reads what was written up to now, and returns whether there was anything.
    ///
    /// A mapping's record is in its ring before any sample can fall in it, so stopping at a time that has
    /// already passed never shows a sample before its cause.
    pub fn drain(&mut self, recorder: &mut Recorder, deep: &mut DeepStacks) -> bool {
        let until = clock::now_ns();
        let full = |rings: &CpuRings| rings.samples.lacks_room_for(STACK_COPY as usize);
        self.may_have_lost |= self.rings.cpus.iter().any(full);
        let per_cpu = self
            .rings
            .cpus
            .iter_mut()
            .flat_map(|rings| [(&mut rings.samples, true), (&mut rings.lifecycle, false)]);
        let mut rings: Vec<_> =
            per_cpu.chain(self.final_counts.iter_mut().map(|ring| (ring, false))).collect();
        let mut found = false;
        loop {
            let due = |ring: &Ring| ring.next_time().filter(|&time| time <= until);
            rings.retain(|(ring, _)| due(ring).is_some());
            let Some((ring, holds_samples)) = rings.iter_mut().min_by_key(|(ring, _)| due(ring)) else {
                break;
            };
            let time = recorder.elapsed(due(ring).unwrap_or(until));
            ring.consume(|bytes| {
                match Record::parse(bytes, matches!(self.reader.rate, Rate::Frequency(_))) {
                    Some(Record::Lost(count)) if *holds_samples => recorder.samples_lost += count,
                    Some(record) => self.reader.read(record, time, recorder, deep),
                    None => {}
                }
            });
            found = true;
        }
        if std::mem::take(&mut self.reader.lifecycle_lost) {
            catch_up(recorder);
        }
        found
    }

    pub fn stop(&self) {
        // It fails only for a bad descriptor.
        self.sample_events.iter().for_each(|event| _ = event.disable());
    }

    /// A loss is reported in a ring only before a later record, so the last one has to be asked for.
    pub fn count_losses(&self, recorder: &mut Recorder) {
        match self.sample_events.iter().map(PerfEvent::lost).sum::<Option<u64>>() {
            Some(lost) => recorder.samples_lost = lost,
            None if self.may_have_lost => recorder.notice(Notice::warning(
                "A buffer was full, and this kernel may not have reported every sample that it dropped.",
            )),
            None => {}
        }
        if self.lifecycle_events.iter().any(|event| event.lost().is_some_and(|lost| lost > 0)) {
            catch_up(recorder);
        }
    }
}

/// After lost records, takes from `/proc` what is still there.
fn catch_up(recorder: &mut Recorder) {
    recorder.notice(Notice::warning(
        "The kernel dropped records of processes, threads or mappings, because Vesper fell behind. Short-lived \
         ones may be missing or misnamed; a higher `ulimit -l` gives larger buffers.",
    ));
    let time = recorder.now();
    for tid in recorder.tasks.tids().into_iter().filter(|&tid| !proc::is_alive(tid)) {
        recorder.end_thread(tid, time);
    }
    for pid in recorder.tasks.running() {
        recorder.reload_mappings(pid, pid);
        proc::threads(pid).into_iter().for_each(|tid| recorder.adopt(pid, tid, time));
    }
}
