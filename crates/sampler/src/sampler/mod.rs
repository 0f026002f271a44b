mod adding;
mod letting_go;

use std::os::fd::BorrowedFd;
use std::time::Duration;

use vesper_control::Switchboard;
use vesper_kernel::wait::{Change, Ending, Trap};
use vesper_kernel::{Pid, proc};
use vesper_profile::{Notice, Sampling};

use crate::family::{Families, FamilyId};
use crate::recorder::{Batch, Recorder};
use crate::source::{self, Source};
use crate::trace::Changes;
use crate::wall::Wall;
use crate::{Event, SampleError, Settings};

const MILLISECOND: u64 = 1_000_000;
/// How soon the rings are read again, when they have held something lately and when they have not.
const BUSY_POLL_NS: u64 = 2 * MILLISECOND;
const IDLE_POLL_NS: u64 = 10 * MILLISECOND;
const LATELY_NS: u64 = 50 * MILLISECOND;
const REFRESH_NS: u64 = 100 * MILLISECOND;

#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// A child, of this process or of another, that is held before its `exec`.
    Launched(Pid),
    /// A process that runs already, with its threads and descendants.
    Running(Pid),
}

/// What has become of a process that was added.
#[derive(Clone, Copy, Debug)]
pub enum RootChange {
    /// Only of this process's own child.
    Stopped { signal: i32 },
    /// Only of this process's own child.
    Ended(Ending),
    /// The end of any other. Its descendants are still sampled.
    Gone,
}

/// Samples any number of families of processes.
///
/// It lives on one thread, which reaps every child of this process, and must have blocked the signals that
/// the process takes from a queue. Each family is traced from a further thread, whose end lets go of it
/// alone. Only a launched child of this process is traced from the sampler's own thread, which is faster;
/// so that thread must end soon after [`Sampler::finish`].
pub struct Sampler {
    settings: Settings,
    sampling: Sampling,
    source: Source,
    families: Families,
    families_added: u32,
    changes: Changes,
    /// Until the next step returns them.
    root_changes: Vec<(Pid, RootChange)>,
    wall: Option<Wall>,
    recorder: Recorder,
    busy_until: u64,
    next_poll: u64,
    next_interrupts: u64,
    next_refresh: u64,
}

impl Sampler {
    /// Times in the profile count from `origin_ns`, on the monotonic clock.
    pub fn new(settings: Settings, switchboard: Switchboard, origin_ns: u64) -> Result<Sampler, SampleError> {
        let (source, sampling, fallback) = source::choose(&settings)?;
        let mut recorder = Recorder::new(matches!(source, Source::Perf(..)), switchboard, origin_ns);
        fallback.into_iter().for_each(|notice| recorder.notice(notice));
        let wall = sampling.period_ns.filter(|_| settings.event == Event::Wall);
        let wall = wall.map(|period_ns| Wall::new(period_ns, sampling.includes_kernel));
        Ok(Sampler {
            settings,
            sampling,
            source,
            families: Families::new(),
            families_added: 0,
            changes: Changes::default(),
            root_changes: Vec::new(),
            wall,
            recorder,
            busy_until: 0,
            next_poll: 0,
            next_interrupts: 0,
            next_refresh: 0,
        })
    }

    pub fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    pub fn notices(&self) -> &[Notice] {
        self.recorder.notices()
    }

    /// The time since the origin.
    pub fn now_ns(&self) -> u64 {
        self.recorder.now()
    }

    pub fn is_target(&self, pid: Pid) -> bool {
        self.recorder.tasks.record(pid).is_some() || self.recorder.tasks.is_held(pid)
    }

    /// Those that are being sampled, or would be if they were switched on, in order of id.
    pub fn processes(&self) -> Vec<Pid> {
        let mut running = self.recorder.tasks.running();
        running.retain(|&pid| proc::has_live_thread(pid));
        running.sort_unstable();
        running
    }

    /// Call [`Sampler::step`] when one of these is readable, on SIGCHLD, and after [`Sampler::timeout`].
    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        let unwatched = self.recorder.tasks.unwatched_handles();
        match &self.source {
            Source::Perf(collector) => collector.descriptors().chain(unwatched).collect(),
            _ => unwatched.collect(),
        }
    }

    pub fn timeout(&self) -> Duration {
        let next = self.wall.as_ref().map_or(u64::MAX, Wall::next_round).min(self.next_poll);
        Duration::from_nanos(if self.root_changes.is_empty() {
            next.saturating_sub(self.now_ns())
        } else {
            0
        })
    }

    /// Sampling rests while the switchboard is idle, so call this after a change and before answering for it.
    pub fn step(&mut self) -> Vec<(Pid, RootChange)> {
        self.heed_idleness();
        self.answer_changes();
        let now = self.now_ns();
        self.recorder.tasks.notice_unwatched_ends(now);
        self.settle_ended_threads();
        if let Some(wall) = self.wall.as_mut().filter(|wall| now >= wall.next_round()) {
            wall.look(&mut self.recorder);
        }
        if now >= self.next_interrupts {
            for follower in self.families.values_mut().filter_map(|family| family.follower()) {
                follower.interrupt_some(true);
            }
            self.next_interrupts = now + IDLE_POLL_NS;
        }
        let refreshes = now >= self.next_refresh;
        self.notice_gone_roots(refreshes);
        if refreshes {
            self.recorder.tasks.refresh(now);
            self.drop_ended_families();
            if let Source::Perf(collector) = &mut self.source {
                collector.repeat_switching();
            }
            self.next_refresh = now + REFRESH_NS;
        }
        std::mem::take(&mut self.root_changes)
    }

    /// Ends the current slice, and returns the time at which the next begins. The next batch has all before it.
    pub fn cut(&mut self) -> u64 {
        self.answer_changes();
        self.settle_ended_threads();
        self.wall.iter_mut().for_each(|wall| wall.look(&mut self.recorder));
        let time = self.recorder.cut();
        self.drain();
        self.recorder.forget_last_stacks();
        time
    }

    /// Whether the next batch has modules whose symbols should be read while their files are still there.
    pub fn has_new_modules(&self) -> bool {
        self.recorder.has_new_modules()
    }

    pub fn take_batch(&mut self) -> Batch {
        self.recorder.take_batch(!self.settings.event.is_clock())
    }

    fn heed_idleness(&mut self) {
        let Some(is_idle) = self.recorder.switches.idleness_changed() else { return };
        if let Source::Perf(collector) = &mut self.source {
            collector.set_sampling(!is_idle);
        }
        if !is_idle {
            for follower in self.families.values_mut().filter_map(|family| family.follower()) {
                follower.wake(&mut self.recorder);
            }
            self.wall.iter_mut().for_each(Wall::wake);
        }
    }

    fn settle_ended_threads(&mut self) {
        for (thread, end) in self.recorder.tasks.take_ended_threads() {
            self.wall.iter_mut().for_each(|wall| wall.settle(thread, end, &mut self.recorder));
        }
    }

    fn drain(&mut self) {
        if let Source::Perf(collector) = &mut self.source
            && collector.drain(&mut self.recorder, &mut self.families)
        {
            self.busy_until = self.recorder.now() + LATELY_NS;
        }
        let now = self.recorder.now();
        self.next_poll = now + if now < self.busy_until { BUSY_POLL_NS } else { IDLE_POLL_NS };
    }

    fn answer_changes(&mut self) {
        // Gathered first, so that the rings hold all that happened before each stop and each end.
        self.changes.gather();
        self.drain();
        while let Some((tid, change)) = self.changes.peek() {
            let mut roots = self.families.values_mut().map(|family| &mut family.root);
            if let Some(root) = roots.find(|root| root.pid == tid && root.is_child && !root.is_gone) {
                root.is_gone = matches!(change, Change::Ended(_));
                self.root_changes.extend(RootChange::of(change).map(|change| (tid, change)));
            }
            if matches!(change, Change::Trapped(_)) && self.answer_stops_from(tid) {
                continue;
            }
            self.changes.pop();
            if let Change::Ended(ending) = change {
                self.families.values_mut().for_each(|family| family.thread_ended(tid, &mut self.recorder));
                self.recorder.tasks.end_process(tid, ending.status, ending.cpu, self.recorder.now());
            }
        }
    }

    /// False if no family traces the thread any more.
    fn answer_stops_from(&mut self, tid: Pid) -> bool {
        let is_alone = self.families.len() == 1;
        let family = self
            .families
            .iter_mut()
            .find(|(id, family)| is_alone || family.traces(**id, tid, &self.recorder));
        family.is_some_and(|(&id, family)| family.answer(id, &mut self.changes, &mut self.recorder).is_ok())
    }

    /// Nothing reports the end of a root that was lost sight of, so now and then `all` are looked at.
    fn notice_gone_roots(&mut self, all: bool) {
        let tasks = &self.recorder.tasks;
        let roots = self.families.values_mut().map(|family| &mut family.root);
        for root in roots.filter(|root| !root.is_child && !root.is_gone) {
            let seems_gone = tasks.record(root.pid).is_none_or(|record| record.end_ns.is_some());
            if (all || seems_gone) && !proc::has_live_thread(root.pid) {
                root.is_gone = true;
                self.root_changes.push((root.pid, RootChange::Gone));
            }
        }
    }

    fn drop_ended_families(&mut self) {
        // A short program may have come and gone since the rings were read.
        self.drain();
        let living = self.recorder.tasks.families();
        let ended = self.families.iter().filter(|(id, family)| family.root.is_gone && !living.contains(id));
        for id in ended.map(|(id, _)| *id).collect::<Vec<FamilyId>>() {
            // A root whose `exec` failed is still held.
            self.forget(&self.recorder.tasks.members(id));
            self.drop_family(id);
        }
    }
}

impl RootChange {
    fn of(change: Change) -> Option<RootChange> {
        match change {
            Change::Ended(ending) => Some(RootChange::Ended(ending)),
            Change::Stopped(signal) | Change::Trapped(Trap::Group(signal)) => {
                Some(RootChange::Stopped { signal })
            }
            Change::Trapped(_) => None,
        }
    }
}
