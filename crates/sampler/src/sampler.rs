use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use vesper_kernel::Pid;
use vesper_kernel::proc::{self, ThreadWatch};
use vesper_kernel::wait::{Change, Ending, Trap};
use vesper_profile::{Notice, Sampling};

use crate::machine::{self, Obstacle};
use crate::perf::{Collector, Rings};
use crate::recorder::{Batch, Recorder};
use crate::trace::{DeepStacks, Follower, SyscallCounter, Timers, Tracer, Trigger};
use crate::wall::Wall;
use crate::{Event, Mechanism, SampleError, Settings};

const MILLISECOND: u64 = 1_000_000;
/// How soon the rings are read again, when they held something and when they did not.
const BUSY_POLL_NS: u64 = 2 * MILLISECOND;
const IDLE_POLL_NS: u64 = 10 * MILLISECOND;
const REFRESH_NS: u64 = 100 * MILLISECOND;
/// How long to try to leave the targets exactly as they were found.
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

enum Source {
    Perf(Box<Collector>, DeepStacks),
    Ptrace(Follower),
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
    next_poll: u64,
    next_refresh: u64,
}

impl Sampler {
    pub fn start(settings: Settings, target: Target) -> Result<Sampler, SampleError> {
        let (source, sampling, fallback) = choose_source(&settings)?;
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
            next_poll: 0,
            next_refresh: 0,
        };
        match target {
            Target::Launched(pid) => {
                sampler.follow(pid, pid, true).map_err(|error| {
                    let obstacle = sampler.obstacle(pid, &error);
                    unavailable(&sampler.settings, obstacle)
                })?;
                sampler.recorder.restart_clock();
                sampler.recorder.tasks.start_process(pid, 0, 0);
                sampler.recorder.tasks.start_thread(pid, pid, None, 0);
            }
            Target::Running(pid) => sampler.attach_family(pid)?,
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
        if let Some(wall) = self.wall.as_mut().filter(|wall| now >= wall.next_round()) {
            wall.look(&mut self.recorder);
        }
        if let (Source::Ptrace(follower), true) = (&mut self.source, now >= self.next_poll) {
            follower.interrupt_some();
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
        let timers_remain = match &mut self.source {
            Source::Ptrace(follower) => waited_ns < TIMER_PATIENCE_NS && !follower.interrupt_some(),
            Source::Perf(..) => false,
        };
        if self.tracer.has_writes_in_hand() && waited_ns > WRITE_PATIENCE_NS {
            self.tracer.give_up_writes();
            self.recorder.notice(Notice::warning(
                "A write that tracing had interrupted was still blocked when Vesper let go, so it returned short.",
            ));
        }
        timers_remain || self.tracer.has_writes_in_hand() && waited_ns < 2 * WRITE_PATIENCE_NS
    }

    fn answer_changes(&mut self) -> Option<RootChange> {
        // Gathered first, so that the rings hold all that happened before each stop and each end.
        self.tracer.gather();
        let changes = match &mut self.source {
            Source::Perf(collector, deep) => {
                let busy = collector.drain(&mut self.recorder, deep);
                self.next_poll = self.recorder.now() + if busy { BUSY_POLL_NS } else { IDLE_POLL_NS };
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

    fn follow(&mut self, pid: Pid, tid: Pid, on_exec: bool) -> io::Result<()> {
        match &mut self.source {
            Source::Perf(collector, _) => collector.follow(tid, on_exec),
            Source::Ptrace(follower) => follower.follow(pid, tid, on_exec),
        }
    }

    fn obstacle(&self, pid: Pid, error: &io::Error) -> Obstacle {
        match self.source {
            Source::Perf(..) if error.kind() != io::ErrorKind::PermissionDenied => Obstacle::of_perf(error),
            _ => Obstacle::of_ptrace(pid, error),
        }
    }

    /// Takes in the descendants that run already too: a server's work is often in its workers.
    fn attach_family(&mut self, root: Pid) -> Result<(), SampleError> {
        self.attach(root)?;
        let mut waiting = proc::children(root);
        while let Some(pid) = waiting.pop() {
            if pid == std::process::id() {
                continue;
            }
            match self.attach(pid) {
                Ok(()) => waiting.extend(proc::children(pid)),
                Err(SampleError::NoSuchProcess(_)) => {}
                Err(error) => {
                    self.recorder.notice(Notice::warning(format!("A descendant is missing: {error}")))
                }
            }
        }
        Ok(())
    }

    fn attach(&mut self, pid: Pid) -> Result<(), SampleError> {
        let living = || proc::threads(pid).into_iter().filter(|&tid| proc::is_alive(tid));
        let first = living().next().ok_or(SampleError::NoSuchProcess(pid))?;
        let refused = |error: io::Error| SampleError::CannotAttach {
            pid,
            obstacle: Obstacle::of_ptrace(first, &error),
        };
        proc::maps(first).map_err(refused)?;
        if self.wall.is_some() {
            ThreadWatch::open(first).and_then(|watch| watch.blocked()).map_err(refused)?;
        }
        self.recorder.adopt(pid, first, self.now_ns());
        if let (Source::Ptrace(_), Some(reason)) = (&self.source, Follower::objection(first, &self.recorder))
        {
            return Err(SampleError::Unsupported { program: self.recorder.name(pid), reason });
        }
        // Until a pass finds nothing new. A thread made later descends from one that is followed.
        for _ in 0..8 {
            let followed = |tid: &Pid| match &self.source {
                Source::Perf(collector, _) => collector.follows(*tid),
                Source::Ptrace(follower) => follower.follows(*tid),
            };
            let new: Vec<Pid> = living().filter(|tid| !followed(tid)).collect();
            for &tid in &new {
                match self.follow(pid, tid, false) {
                    Ok(()) => self.recorder.adopt(pid, tid, self.now_ns()),
                    Err(_) if !proc::is_alive(tid) => {}
                    Err(error) => {
                        return Err(SampleError::CannotAttach { pid, obstacle: self.obstacle(tid, &error) });
                    }
                }
            }
            if new.is_empty() {
                break;
            }
        }
        // For what was mapped before the events were open.
        self.recorder.reload_mappings(pid, first);
        Ok(())
    }
}

/// With the notice of a fallback, if one was needed.
fn choose_source(settings: &Settings) -> Result<(Source, Sampling, Option<Notice>), SampleError> {
    let Some(counter) = settings.event.counter() else {
        let follower = Follower::new(Trigger::Syscalls(SyscallCounter::new(settings.rate)));
        return Ok((Source::Ptrace(follower), settings.describe("ptrace", false), None));
    };
    let timers = |period_ns, notice| {
        let follower = Follower::new(Trigger::Timers(Timers::new(period_ns)));
        Ok((Source::Ptrace(follower), settings.describe("timer", true), notice))
    };
    if let (Some(Mechanism::Timer), Some(period_ns)) = (settings.mechanism, settings.period_ns()) {
        return timers(period_ns, None);
    }
    let kernel = settings.event != Event::PageFaults && machine::try_sampling(counter, true).is_ok();
    let rings = match (machine::try_sampling(counter, kernel), &settings.event) {
        (Ok(()), _) => Rings::allocate(),
        (Err(error), Event::Hardware { .. }) => Err(Obstacle::of_counter(&error)),
        (Err(error), _) => Err(Obstacle::of_perf(&error)),
    };
    match (rings, settings.period_ns().filter(|_| settings.mechanism.is_none())) {
        (Ok(rings), _) => {
            let collector = Box::new(Collector::new(rings, counter, settings.rate, kernel));
            Ok((
                Source::Perf(collector, DeepStacks::new(counter, settings.rate)),
                settings.describe("perf", kernel),
                None,
            ))
        }
        (Err(obstacle), Some(period_ns)) => {
            let Obstacle { cause, remedy } = obstacle;
            timers(
                period_ns,
                Some(Notice::fallback(format!(
                    "Using the timer fallback, which samples only at the kernel's tick, because {cause}. For perf events, {remedy}."
                ))),
            )
        }
        (Err(obstacle), None) => Err(unavailable(settings, obstacle)),
    }
}

fn unavailable(settings: &Settings, obstacle: Obstacle) -> SampleError {
    let event = settings.event.name().to_owned();
    let working = machine::working_events().into_iter().filter(|name| *name != event).collect();
    SampleError::Unavailable { event, obstacle, working }
}
