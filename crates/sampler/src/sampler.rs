use std::os::fd::BorrowedFd;
use std::time::Duration;

use vesper_kernel::wait::{Change, Ending, Trap};
use vesper_kernel::{Pid, proc};
use vesper_profile::{Notice, Sampling};

use crate::attach::Attach;
use crate::recorder::{Batch, Recorder};
use crate::source::{self, Source};
use crate::trace::Tracer;
use crate::wall::Wall;
use crate::{Event, SampleError, Settings};

const MILLISECOND: u64 = 1_000_000;
/// How soon the rings are read again, when they have held something lately and when they have not.
const BUSY_POLL_NS: u64 = 2 * MILLISECOND;
const IDLE_POLL_NS: u64 = 10 * MILLISECOND;
const LATELY_NS: u64 = 50 * MILLISECOND;
const REFRESH_NS: u64 = 100 * MILLISECOND;
/// How long to try to leave the targets exactly as they were found.
const WAIT_PATIENCE_NS: u64 = 200 * MILLISECOND;
const TIMER_PATIENCE_NS: u64 = 500 * MILLISECOND;
const WRITE_PATIENCE_NS: u64 = 5000 * MILLISECOND;
const WIND_DOWN_POLL: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// A child that is held before its `exec`.
    Launched(Pid),
    /// A process that runs already, with its threads and descendants.
    Running(Pid),
}

#[derive(Clone, Copy, Debug)]
pub enum RootChange {
    Stopped { signal: i32 },
    Ended(Ending),
}

/// Samples one family of processes.
///
/// It lives on one thread, which reaps every child of this process. Traced threads are let go when that
/// thread ends, so it must end soon after [`Sampler::finish`].
pub struct Sampler {
    root: Pid,
    settings: Settings,
    sampling: Sampling,
    source: Source,
    tracer: Tracer,
    wall: Option<Wall>,
    recorder: Recorder,
    busy_until: u64,
    next_poll: u64,
    next_refresh: u64,
}

impl Sampler {
    pub fn start(settings: Settings, target: Target) -> Result<Sampler, SampleError> {
        let (source, sampling, fallback) = source::choose(&settings)?;
        let mut recorder = Recorder::new(matches!(source, Source::Perf(..)));
        fallback.into_iter().for_each(|notice| recorder.notice(notice));
        let wall = sampling.period_ns.filter(|_| settings.event == Event::Wall);
        let wall = wall.map(|period_ns| Wall::new(period_ns, sampling.includes_kernel));
        let (Target::Launched(root) | Target::Running(root)) = target;
        let tracer = Tracer::default();
        let mut sampler = Sampler {
            root,
            settings,
            sampling,
            source,
            tracer,
            wall,
            recorder,
            busy_until: 0,
            next_poll: 0,
            next_refresh: 0,
        };
        match target {
            Target::Launched(pid) => {
                sampler.source.follow(pid, pid, true).map_err(|error| {
                    let obstacle = sampler.source.obstacle(pid, &error);
                    source::unavailable(&sampler.settings, obstacle)
                })?;
                sampler.recorder.restart_clock();
                sampler.recorder.tasks.start_process(pid, 0, 0);
                sampler.recorder.tasks.start_thread(pid, pid, None, 0);
            }
            Target::Running(pid) => {
                let Sampler { source, recorder, wall, .. } = &mut sampler;
                Attach { source, recorder, reads_waits: wall.is_some() }.family(pid)?;
            }
        }
        Ok(sampler)
    }

    pub fn sampling(&self) -> &Sampling {
        &self.sampling
    }

    pub fn notices(&self) -> &[Notice] {
        self.recorder.notices()
    }

    /// The time since sampling began.
    pub fn now_ns(&self) -> u64 {
        self.recorder.now()
    }

    pub fn is_target(&self, pid: Pid) -> bool {
        self.recorder.tasks.record(pid).is_some()
    }

    /// Call [`Sampler::step`] when one of these is readable, on SIGCHLD, and after [`Sampler::timeout`].
    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        match &self.source {
            Source::Perf(collector, _) => collector.descriptors().collect(),
            Source::Ptrace(_) => Vec::new(),
        }
    }

    pub fn timeout(&self) -> Duration {
        let next = self.wall.as_ref().map_or(u64::MAX, Wall::next_round).min(self.next_poll);
        Duration::from_nanos(next.saturating_sub(self.now_ns()))
    }

    pub fn step(&mut self) -> Option<RootChange> {
        let change = self.answer_changes();
        let now = self.now_ns();
        for (thread, end) in self.recorder.tasks.take_ended_threads() {
            self.wall.iter_mut().for_each(|wall| wall.settle(thread, end, &mut self.recorder));
        }
        if let Some(wall) = self.wall.as_mut().filter(|wall| now >= wall.next_round()) {
            wall.look(&mut self.recorder);
        }
        if let (Source::Ptrace(follower), true) = (&mut self.source, now >= self.next_poll) {
            follower.interrupt_some(true);
            self.next_poll = now + IDLE_POLL_NS;
        }
        if now >= self.next_refresh {
            self.recorder.tasks.refresh(now);
            self.next_refresh = now + REFRESH_NS;
        }
        change
    }

    /// Whether the next batch has modules whose symbols should be read while their files are still there.
    pub fn has_new_modules(&self) -> bool {
        self.recorder.has_new_modules()
    }

    pub fn take_batch(&mut self) -> Batch {
        self.recorder.take_batch(!self.settings.event.is_clock())
    }

    /// Stops sampling, and returns the last batch, the processes that run on, and the root's end if it came now.
    pub fn finish(mut self) -> (Batch, Vec<String>, Option<RootChange>) {
        let mut signal_on_its_way = match &mut self.source {
            Source::Perf(collector, deep) => {
                collector.stop();
                deep.stop()
            }
            Source::Ptrace(follower) => {
                follower.stop(&mut self.recorder);
                false
            }
        };
        let mut change = self.answer_changes();
        self.recorder.tasks.refresh(u64::MAX);
        let start = self.now_ns();
        while signal_on_its_way || self.must_wait_to_let_go(self.now_ns() - start) {
            std::thread::sleep(WIND_DOWN_POLL);
            change = self.answer_changes().or(change);
            signal_on_its_way = false;
        }
        if let Source::Perf(collector, _) = &self.source {
            collector.count_losses(&mut self.recorder);
        }
        let mut running = self.recorder.tasks.running();
        running.retain(|&pid| proc::threads(pid).into_iter().any(proc::is_alive));
        (self.take_batch(), running.into_iter().map(|pid| self.recorder.name(pid)).collect(), change)
    }

    fn must_wait_to_let_go(&mut self, waited_ns: u64) -> bool {
        let threads_remain = match &mut self.source {
            Source::Ptrace(follower) => {
                waited_ns < TIMER_PATIENCE_NS && !follower.interrupt_some(waited_ns < WAIT_PATIENCE_NS)
            }
            Source::Perf(..) => false,
        };
        if self.tracer.has_writes_in_hand() && waited_ns > WRITE_PATIENCE_NS {
            self.tracer.give_up_writes();
            self.recorder.notice(Notice::warning(
                "A write that tracing had interrupted was still blocked when Vesper let go, so it returned short.",
            ));
        }
        threads_remain || self.tracer.has_writes_in_hand() && waited_ns < 2 * WRITE_PATIENCE_NS
    }

    fn answer_changes(&mut self) -> Option<RootChange> {
        // Gathered first, so that the rings hold all that happened before each stop and each end.
        self.tracer.gather();
        let changes = match &mut self.source {
            Source::Perf(collector, deep) => {
                if collector.drain(&mut self.recorder, deep) {
                    self.busy_until = self.recorder.now() + LATELY_NS;
                }
                let now = self.recorder.now();
                self.next_poll = now + if now < self.busy_until { BUSY_POLL_NS } else { IDLE_POLL_NS };
                self.tracer.answer(deep, &mut self.recorder)
            }
            Source::Ptrace(follower) => self.tracer.answer(follower, &mut self.recorder),
        };
        changes.into_iter().rev().filter(|(pid, _)| *pid == self.root).find_map(|(_, change)| match change {
            Change::Ended(ending) => Some(RootChange::Ended(ending)),
            Change::Stopped(signal) | Change::Trapped(Trap::Group(signal)) => {
                Some(RootChange::Stopped { signal })
            }
            Change::Trapped(_) => None,
        })
    }
}
