//! What the figures come from, under any method.

use std::os::fd::BorrowedFd;
use std::time::Duration;

use vesper_collector::{CollectError, Collector, Finished, HookCollector, HookSettings};
use vesper_instrumenter::Selection;
use vesper_kernel::Pid;
use vesper_profile::{Method, Notice, Quality, Update};
use vesper_sampler::{Batch, RootChange, Sampler};

use crate::surroundings::Hooks;

pub enum Measure {
    Samples(vesper_sampler::Settings),
    Calls(vesper_collector::Settings),
    Hooks(HookSettings),
}

impl Measure {
    pub(crate) fn hooks(&self) -> Option<Hooks> {
        let Measure::Hooks(settings) = self else { return None };
        Some(if settings.method == Method::Contention { Hooks::Locks } else { Hooks::Heap })
    }

    pub(crate) fn selection(&self) -> Option<Selection> {
        match self {
            Measure::Samples(_) | Measure::Hooks(_) => None,
            Measure::Calls(settings) => Some(settings.selection().clone()),
        }
    }
}

pub enum Source {
    /// For the first launch or attach, which may yet choose another event.
    Waiting(vesper_sampler::Settings),
    Samples(Box<Sampler>),
    Probes(Box<Collector>),
    Hooks(Box<HookCollector>),
}

pub struct Last {
    pub batch: Batch,
    /// The names of the descendants that run on.
    pub running: Vec<String>,
    pub changes: Vec<(Pid, RootChange)>,
    pub error: Option<CollectError>,
}

macro_rules! either {
    ($source:expr, $inner:ident => $call:expr, $waiting:expr) => {
        match $source {
            Source::Waiting(_) => $waiting,
            Source::Samples($inner) => $call,
            Source::Probes($inner) => $call,
            Source::Hooks($inner) => $call,
        }
    };
}

impl Source {
    /// Or hooks. Either way, targets join and record for themselves.
    pub fn has_probes(&self) -> bool {
        matches!(self, Source::Probes(_) | Source::Hooks(_))
    }

    pub fn has_hooks(&self) -> bool {
        matches!(self, Source::Hooks(_))
    }

    pub fn notices(&self) -> &[Notice] {
        either!(self, source => source.notices(), &[])
    }

    pub fn is_target(&self, pid: Pid) -> bool {
        either!(self, source => source.is_target(pid), false)
    }

    pub fn processes(&self) -> Vec<Pid> {
        either!(self, source => source.processes(), Vec::new())
    }

    pub fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        either!(self, source => source.descriptors(), Vec::new())
    }

    pub fn timeout(&self) -> Duration {
        either!(self, source => source.timeout(), Duration::MAX)
    }

    pub fn step(&mut self) -> Vec<(Pid, RootChange)> {
        either!(self, source => source.step(), Vec::new())
    }

    /// Ends the slice, and returns the time of that.
    pub fn cut(&mut self) -> Option<u64> {
        either!(self, source => Some(source.cut()), None)
    }

    /// What is written only at a profile's close goes into the next batch.
    pub fn close_part(&mut self) {
        if let Source::Probes(collector) = self {
            collector.close_timeline();
        }
    }

    /// When figures that are summed in the targets will next be read.
    pub fn next_reading_ns(&self) -> Option<u64> {
        match self {
            Source::Waiting(_) | Source::Samples(_) => None,
            Source::Probes(collector) => Some(collector.slice_end()),
            Source::Hooks(collector) => Some(collector.slice_end()),
        }
    }

    pub fn has_new_modules(&self) -> bool {
        either!(self, source => source.has_new_modules(), false)
    }

    pub fn take_batch(&mut self) -> Batch {
        either!(self, source => source.take_batch(), empty_batch())
    }

    pub fn finish(self) -> Last {
        match self {
            Source::Waiting(_) => {
                Last { batch: empty_batch(), running: Vec::new(), changes: Vec::new(), error: None }
            }
            Source::Samples(sampler) => {
                let (batch, running, changes) = sampler.finish();
                Last { batch, running, changes, error: None }
            }
            Source::Probes(collector) => collector.finish().into(),
            Source::Hooks(collector) => collector.finish().into(),
        }
    }
}

impl From<Finished> for Last {
    fn from(Finished { batch, running, error }: Finished) -> Last {
        Last { batch, running, changes: Vec::new(), error }
    }
}

fn empty_batch() -> Batch {
    let update = Update { quality: Some(Quality::default()), ..Update::default() };
    Batch { update, modules: Vec::new(), events_so_far: 0 }
}
