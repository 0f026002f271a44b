use std::io;
use std::sync::Arc;

use vesper_kernel::Pid;
use vesper_kernel::perf::Rate;
use vesper_kernel::tracing_thread::TracingThread;
use vesper_profile::{Notice, Sampling};

use crate::family::{FamilyId, Tracing};
use crate::machine::{self, Obstacle};
use crate::perf::{Collector, Rings};
use crate::trace::{DeepStacks, Follower, SyscallCounter, Timers, Trigger};
use crate::{Event, Mechanism, SampleError, Settings};

const HYBRID: &str = "This processor has two kinds of core, which count differently. Raw events, and threads with deep \
                      stacks, are counted only on the performance cores. Keep the program on those with taskset.";

/// What raises the samples, and tells of forks, execs and exits.
pub enum Source {
    Perf(Box<Collector>),
    Timers { period_ns: u64 },
    Syscalls(Rate),
}

impl Source {
    pub fn tracing(&self, family: FamilyId, thread: Arc<TracingThread>) -> Tracing {
        let trigger = match *self {
            Source::Perf(ref collector) => {
                let (counter, rate) = collector.sampled();
                return Tracing::Deep(DeepStacks::new(counter, rate, thread));
            }
            Source::Timers { period_ns } => Trigger::Timers(Timers::new(period_ns)),
            Source::Syscalls(rate) => Trigger::Syscalls(SyscallCounter::new(rate)),
        };
        Tracing::All(Follower::new(family, trigger, thread))
    }

    /// For a failure to follow the thread.
    pub fn obstacle(&self, tid: Pid, error: &io::Error) -> Obstacle {
        match self {
            Source::Perf(..) if error.kind() != io::ErrorKind::PermissionDenied => Obstacle::of_perf(error),
            _ => Obstacle::of_ptrace(tid, error),
        }
    }
}

/// With what the user must be told of the choice.
pub fn choose(settings: &Settings) -> Result<(Source, Sampling, Option<Notice>), SampleError> {
    let Some(counter) = settings.event.counter() else {
        return Ok((Source::Syscalls(settings.rate), settings.describe("ptrace", false), None));
    };
    let timers =
        |period_ns, notice| Ok((Source::Timers { period_ns }, settings.describe("timer", true), notice));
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
            let notice = (matches!(settings.event, Event::Hardware { .. }) && machine::is_hybrid())
                .then(|| Notice::warning(HYBRID));
            Ok((Source::Perf(collector), settings.describe("perf", kernel), notice))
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

pub fn unavailable(settings: &Settings, obstacle: Obstacle) -> SampleError {
    let event = settings.event.name().to_owned();
    let working = machine::working_events().into_iter().filter(|name| *name != event).collect();
    SampleError::Unavailable { event, obstacle, working }
}
