use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rustc_hash::FxHashMap;
use vesper_kernel::perf::{
    Counter, Output, PerfEvent, Rate, Record, Request, Ring, STACK_COPY, Sample, Scope,
};
use vesper_kernel::{Pid, clock, proc};
use vesper_profile::{Marker, Notice};
use vesper_unwind::{Cut, StackCopy};

use super::rings::{CpuRings, Rings};
use crate::cut::Reach;
use crate::recorder::Recorder;
use crate::tally::Weight;
use crate::trace::{DeepStacks, x86_64};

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
}

struct Reader {
    rate: Rate,
    /// The thread that each sampling event was opened on.
    opened_on: FxHashMap<u64, Pid>,
    /// A thread made during the attach has its creator's events as well as its own. Only those that were
    /// opened on this thread count for it.
    counted_by: FxHashMap<Pid, Pid>,
    samples_lost: u64,
    lifecycle_lost: bool,
    may_have_lost: bool,
}

impl Collector {
    pub fn new(rings: Rings, counter: Counter, rate: Rate, kernel: bool) -> Collector {
        let (opened_on, counted_by) = Default::default();
        Collector {
            rings,
            final_counts: Vec::new(),
            uninherited: None,
            sampling: Request { counter, output: Output::Samples { rate, kernel }, scope: Scope::Thread },
            sample_events: Vec::new(),
            lifecycle_events: Vec::new(),
            reader: Reader {
                rate,
                opened_on,
                counted_by,
                samples_lost: 0,
                lifecycle_lost: false,
                may_have_lost: false,
            },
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
        self.reader.may_have_lost |= self.rings.cpus.iter().any(full);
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
                    Some(Record::Lost(count)) if *holds_samples => self.reader.samples_lost += count,
                    Some(record) => self.reader.read(record, time, recorder, deep),
                    None => {}
                }
            });
            found = true;
        }
        recorder.samples_lost = recorder.samples_lost.max(self.reader.samples_lost);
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
            None if self.reader.may_have_lost => recorder.notice(Notice::warning(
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

impl Reader {
    fn read(&mut self, record: Record, time: u64, recorder: &mut Recorder, deep: &mut DeepStacks) {
        match record {
            Record::Sample(sample) => self.sample(&sample, time, recorder, deep),
            Record::Fork { tid, .. } if recorder.tasks.thread(tid).is_some() => {}
            Record::Fork { pid, tid, parent_pid, parent_tid } => {
                if pid != parent_pid {
                    recorder.tasks.start_process(pid, parent_pid, time);
                }
                recorder.tasks.start_thread(pid, tid, Some(parent_tid), time);
            }
            Record::Name { pid, tid, name, exec } => {
                let name = String::from_utf8_lossy(name).into_owned();
                match exec {
                    true => {
deep.forget_base(pid);
recorder.tasks.exec(pid, name, time);
}
                    false => recorder.tasks.rename_thread(tid, name),
                }
            }
            Record::Map { pid, tid, mapping } => {
                recorder.add_mapping(pid, tid, &mapping);
                recorder.tasks.learn_program(pid, (mapping.inode != 0).then_some(&mapping.path));
            }
            Record::Exit { tid } => {
                // The kernel takes the events away, with this same record, when an `exec` gains privileges.
                if recorder.tasks.record(tid).is_some_and(|record| record.executable.is_none()) {
                    let name = recorder.name(tid);
                    recorder.notice(Notice::warning(format!(
                        "{name} and its children were not sampled: the kernel hides a program that is set-uid or \
                         unreadable. Start it, then attach with --pid as root."
                    )));
                }
                self.counted_by.remove(&tid);
                deep.forget(tid);
                recorder.end_thread(tid, time);
            }
            Record::FinalCount { pid, count } => recorder.tasks.count_ended_thread(pid, count),
            Record::Lost(_) => self.lifecycle_lost = true,
            Record::Throttled => recorder.notice(Notice::warning(
                "The kernel throttled sampling, so busy stretches have too few samples. Use a lower frequency or \
                 a longer period.",
            )),
        }
    }

    fn sample(&mut self, sample: &Sample, time: u64, recorder: &mut Recorder, deep: &mut DeepStacks) {
        let &Sample { pid, tid, in_kernel, .. } = sample;
        let source = self.opened_on.get(&sample.event).copied().unwrap_or(tid);
        if *self.counted_by.entry(tid).or_insert(source) != source
            || deep.replaces_sample(tid, time, in_kernel)
        {
            return;
        }
        recorder.adopt(pid, tid, time);
        let (Rate::Period(period) | Rate::Frequency(period)) = self.rate;
        let weight = Weight::events(sample.period.unwrap_or(period));
        // In the midst of an `exec` or an exit there is no user stack to speak of.
        let Some(values) = sample.registers.filter(|_| !(in_kernel && sample.stack.is_empty())) else {
            let stack = recorder.marked(None, Marker::Kernel);
            return recorder.sample(tid, time, stack, false, weight);
        };
        let (registers, start) = x86_64::from_perf(values);
        let (outcome, reach) =
            match recorder.unwind(pid, registers, &mut StackCopy { start, bytes: sample.stack }) {
                Err(Cut::OutOfReach) if deep.complete_copy(tid, time, recorder) => (Ok(()), Reach::default()),
                Err(Cut::OutOfReach) => (Err(Cut::OutOfReach), deep.note_cut_copy(pid, tid, recorder)),
                outcome => (outcome, Reach::default()),
            };
        let stack = recorder.intern(outcome, reach);
        recorder.sample(tid, time, stack, in_kernel, weight);
    }
}
