use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use rustc_hash::FxHashMap;
use vesper_kernel::perf::{Counter, Output, Rate, Record, Request, Ring, STACK_COPY, Scope, Totals};
use vesper_kernel::{Pid, proc};
use vesper_profile::Notice;

use super::events::{Events, Start};
use super::reader::{Opening, Reader};
use super::rings::{CpuRings, Rings};
use crate::cpus::online_cpus;
use crate::family::{Families, FamilyId};
use crate::recorder::Recorder;

/// A thread that is being made, or is about to `exec`, can miss the switching of its events.
const SWITCHING_REPEATS: u32 = 2;

const NOTABLE_UNCOUNTED_NS: u64 = 20_000_000;
const NOTABLE_UNCOUNTED_PERCENT: u64 = 5;

/// Opens perf events on the targets, and reads their records in order of time.
pub struct Collector {
    rings: Rings,
    events: FxHashMap<FamilyId, Events>,
    sampling: Request,
    is_sampling: bool,
    repeats_due: u32,
    reader: Reader,
    may_have_lost: bool,
    /// Of the events that have been closed.
    totals: Totals,
    due_ns: u64,
    has_lost_lifecycle: bool,
}

impl Collector {
    pub fn new(rings: Rings, counter: Counter, rate: Rate, kernel: bool) -> Collector {
        Collector {
            rings,
            events: FxHashMap::default(),
            sampling: Request { counter, output: Output::Samples { rate, kernel }, scope: Scope::Thread },
            is_sampling: true,
            repeats_due: 0,
            reader: Reader::new(counter, rate),
            may_have_lost: false,
            totals: Totals { lost: Some(0), running_ns: 0 },
            due_ns: 0,
            has_lost_lifecycle: false,
        }
    }

    pub fn sampled(&self) -> (Counter, Rate) {
        (self.sampling.counter, self.reader.rate)
    }

    pub fn follows(&self, family: FamilyId, tid: Pid) -> bool {
        self.reader.counted_by.get(&tid) == Some(&Opening { family, tid })
    }

    /// Follows the thread and all that it makes: from its next `exec`, or else from now.
    pub fn follow(&mut self, family: FamilyId, tid: Pid, on_exec: bool) -> io::Result<()> {
        let (opening, start) = (Opening { family, tid }, if on_exec { Start::OnExec } else { Start::Now });
        self.reader.counted_by.insert(tid, opening);
        let events = self.events.entry(family).or_default();
        let ids = events.open(tid, &self.rings, self.sampling, start, self.is_sampling)?;
        self.reader.opened_on.extend(ids.into_iter().map(|id| (id, opening)));
        Ok(())
    }

    /// Forks, execs, exits and mappings are reported either way.
    pub fn set_sampling(&mut self, is_on: bool) {
        (self.is_sampling, self.repeats_due) = (is_on, SWITCHING_REPEATS + 1);
        self.repeat_switching();
    }

    /// To be called now and then.
    pub fn repeat_switching(&mut self) {
        if let Some(due) = self.repeats_due.checked_sub(1) {
            self.repeats_due = due;
            self.events.values().for_each(|events| events.set_sampling(self.is_sampling));
        }
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.rings.cpus.iter().map(|rings| rings.samples.as_fd()).chain(self.rings.lookout.descriptors())
    }

    /// Reads what was written up to now, and returns whether there was anything.
    ///
    /// A mapping's record is in its ring before any sample can fall in it, so stopping at a time that has
    /// already passed never shows a sample before its cause.
    pub fn drain(&mut self, recorder: &mut Recorder, families: &mut Families) -> bool {
        let until = self.rings.lookout.collect(|| recorder.switches.catch_up());
        let full = |rings: &CpuRings| rings.samples.lacks_room_for(STACK_COPY as usize);
        self.may_have_lost |= self.rings.cpus.iter().any(full);
        let per_cpu = self.rings.cpus.iter_mut().map(|rings| (&mut rings.samples, true));
        let final_counts = self.events.values_mut().flat_map(|events| &mut events.final_counts);
        let mut rings: Vec<_> = per_cpu.chain(final_counts.map(|ring| (ring, false))).collect();
        let mut found = false;
        loop {
            let due = |ring: &Ring| ring.next_time().filter(|&time| time <= until);
            rings.retain(|(ring, _)| due(ring).is_some());
            let next = rings.iter_mut().min_by_key(|(ring, _)| due(ring));
            let time = next.as_ref().and_then(|(ring, _)| due(ring)).unwrap_or(until);
            while let Some((time, news)) = self.rings.lookout.next(time) {
                self.reader.read_news(news, recorder.elapsed(time), recorder, families);
                found = true;
            }
            let Some((ring, holds_samples)) = next else { break };
            let time = recorder.elapsed(time);
            ring.consume(|bytes| {
                match Record::parse(bytes, matches!(self.reader.rate, Rate::Frequency(_))) {
                    Some(Record::Lost(count)) if *holds_samples => recorder.samples_lost += count,
                    Some(record) => self.reader.read(record, time, recorder, families),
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

    pub fn stop(&mut self, family: FamilyId) {
        self.events.get_mut(&family).into_iter().for_each(Events::stop);
    }

    pub fn close(&mut self, family: FamilyId) {
        let Some(events) = self.events.remove(&family) else { return };
        for Totals { running_ns, lost } in events.totals() {
            self.totals.running_ns += running_ns;
            self.totals.lost = self.totals.lost.zip(lost).map(|(earlier, own)| earlier + own);
        }
        self.due_ns += events.due_ns();
        self.has_lost_lifecycle |= events.has_lost_lifecycle();
        self.reader.opened_on.retain(|_, opening| opening.family != family);
        self.reader.counted_by.retain(|_, opening| opening.family != family);
    }

    /// Once all events are closed. A loss is reported in a ring only before a later record, so the last one has
    /// to be asked for.
    pub fn count_losses(&self, recorder: &mut Recorder) {
        match self.totals.lost {
            Some(lost) => recorder.samples_lost = lost,
            None if self.may_have_lost => recorder.notice(Notice::warning(
                "A buffer was full, and this kernel may not have reported every sample that it dropped.",
            )),
            None => {}
        }
        if self.has_lost_lifecycle {
            catch_up(recorder);
        }
        self.tell_of_uncounted_time(recorder);
    }

    /// The kernel reports no loss for the time in which no event was counting.
    fn tell_of_uncounted_time(&self, recorder: &mut Recorder) {
        if online_cpus().iter().any(|&cpu| self.rings.cpus.iter().all(|rings| rings.cpu != cpu)) {
            recorder.notice(Notice::warning(
                "A CPU came online during the recording, and what ran there is missing. Record again.",
            ));
        }
        let missing_ns = self.due_ns.saturating_sub(self.totals.running_ns);
        let percent = missing_ns / (self.due_ns / 100).max(1);
        if missing_ns >= NOTABLE_UNCOUNTED_NS && percent >= NOTABLE_UNCOUNTED_PERCENT {
            recorder.notice(Notice::warning(format!(
                "The event was not counted in {percent}% of the CPU time, so the figures are short. It took turns with \
                 other users of the counters, or some cores lack it. End other profilers, and keep the program to one \
                 kind of core with taskset."
            )));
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
        let Some(family) = recorder.tasks.family(pid) else { continue };
        // The record of its `exec` may be among the lost ones.
        if recorder.tasks.is_held(pid) {
            recorder.tasks.exec(pid, proc::name(pid).unwrap_or_default(), time);
            recorder.tasks.learn_program(pid);
        }
        recorder.reload_mappings(pid, pid);
        proc::threads(pid).into_iter().for_each(|tid| recorder.adopt(family, pid, tid, time));
    }
}
