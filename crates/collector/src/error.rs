use std::io;

use vesper_instrumenter::InstrumentError;
use vesper_sampler::machine::Obstacle;

#[derive(Debug, thiserror::Error)]
pub enum CollectError {
    #[error(transparent)]
    Instrument(#[from] InstrumentError),
    #[error(
        "there is no counter named '{0}'. Use {software}, or a hardware counter as perf names it, such as cycles or \
         instructions; `vesper doctor` lists those that work here",
        software = crate::Counter::software_names()
    )]
    UnknownCounter(String),
    #[error(
        "cannot count {name}: {obstacle} These counters always work: {}.",
        crate::Counter::software_names()
    )]
    Unavailable { name: String, obstacle: Obstacle },
    #[error("at most {0} counters can be recorded at once")]
    TooManyCounters(usize),
    #[error("counters are read when the clock is, so --counter needs --timing exact")]
    CounterWithoutTiming,
    #[error("--slowest and --timeline need the times of calls, so they do not go with --timing counts")]
    SingleCallsWithoutTiming,
    #[error(
        "a running process cannot be given probes. Launch it with `vesper record --method instrument -- PROGRAM`, or sample it"
    )]
    Running,
    #[error(
        "a running process cannot be given hooks. Launch it with `vesper record --method {0} -- PROGRAM`, with \
         --paused to choose the moment"
    )]
    RunningUnhooked(&'static str),
    #[error("cannot listen for instrumented processes: {0}")]
    System(#[from] io::Error),
}
