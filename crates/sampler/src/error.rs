use std::io;

use vesper_kernel::Pid;

use crate::machine::Obstacle;

#[derive(Debug, thiserror::Error)]
pub enum SampleError {
    #[error(
        "there is no event named '{0}'. Use cpu, wall, page-faults, syscalls, or a hardware counter as perf names \
         it, such as cycles, instructions or cache-misses; `vesper doctor` lists those that work here"
    )]
    UnknownEvent(String),
    #[error("the frequency must be from 1 to {most} samples a second")]
    Frequency { most: u64 },
    #[error("page faults come in bursts, which a frequency can miscount many times over. Use --period")]
    FrequencyOfFaults,
    #[error("this event's period is in {unit}, and must be from {least} to {most}")]
    Period { least: u64, most: u64, unit: &'static str },
    #[error("only the cpu and wall events have a choice of sampler; leave out --sampler for {0}")]
    NoChoiceOfSampler(String),
    #[error("cannot sample {event}: {obstacle} {}", offer(.working))]
    Unavailable { event: String, obstacle: Obstacle, working: Vec<String> },
    #[error("there is no process {0} running; check the id with `ps -e`")]
    NoSuchProcess(Pid),
    #[error(
        "process {0} is being sampled already: it was launched or attached, or descends from one that was"
    )]
    AlreadyAdded(Pid),
    #[error("process {0} is not being sampled; `vesper session status` lists those that are")]
    NotAdded(Pid),
    #[error("process {0} is Vesper's own monitor, which cannot sample itself")]
    Itself(Pid),
    #[error(
        "cannot detach process {0}: `vesper record` stays with a program that it launched. Switch it off with \
         `vesper session off`, or end the recording with `vesper session stop`"
    )]
    OwnChild(Pid),
    #[error("cannot attach to process {pid}: {obstacle}")]
    CannotAttach { pid: Pid, obstacle: Obstacle },
    #[error("cannot sample {program}: {reason}")]
    Unsupported { program: String, reason: String },
    #[error("cannot start sampling: {0}")]
    System(#[from] io::Error),
}

fn offer(working: &[String]) -> String {
    match working {
        [] => "No other event works here; see `vesper doctor`.".to_owned(),
        _ => format!("These events work here: {}.", working.join(", ")),
    }
}
