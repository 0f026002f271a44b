//! What this machine allows, why not, and the remedy.

use std::fmt;
use std::fs;
use std::io;

use vesper_kernel::launch::HeldChild;
use vesper_kernel::perf::{Counter, Output, PerfEvent, Rate, Request, Scope};
use vesper_kernel::proc::Status;
use vesper_kernel::ptrace::Tracee;
use vesper_kernel::{Pid, wait};

use crate::counters;
use crate::perf::Rings;

/// Why something does not work, and what would mend it.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub cause: String,
    pub remedy: String,
}

impl Obstacle {
    pub(crate) fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Obstacle {
        Obstacle { cause: cause.into(), remedy: remedy.into() }
    }

    /// For a failure of `perf_event_open` on an event that needs no hardware.
    pub fn of_perf(error: &io::Error) -> Obstacle {
        let denied = |why: &str| format!("perf_event_open was denied ({}): {why}", errno_text(error));
        let paranoia = setting("perf_event_paranoid").unwrap_or(0);
        match error.raw_os_error() {
            Some(libc::EMFILE | libc::ENFILE) => Obstacle::new(
                "perf events need more open files than the limit allows",
                "raise the limit with `ulimit -n`",
            ),
            Some(libc::EINVAL) if !has_seccomp_filter() => Obstacle::new(
                format!(
                    "the kernel refused the event's settings (kernel.perf_event_max_sample_rate is {})",
                    setting("perf_event_max_sample_rate").unwrap_or(0)
                ),
                "use a frequency under that rate, and Linux 4.1 or later",
            ),
            Some(libc::EACCES | libc::EPERM) if paranoia > 2 => Obstacle::new(
                denied(&format!("kernel.perf_event_paranoid is {paranoia}")),
                "an administrator can allow it with `sysctl kernel.perf_event_paranoid=2`",
            ),
            _ if has_seccomp_filter() => Obstacle::new(
                denied("a seccomp filter is in force, as in a default container"),
                "start the container with `--cap-add PERFMON` to allow it",
            ),
            Some(libc::ENOSYS | libc::ENODEV | libc::ENOENT) => Obstacle::new(
                denied("this kernel or sandbox does not implement it"),
                "use a kernel with CONFIG_PERF_EVENTS",
            ),
            _ => Obstacle::new(
                denied("the kernel or a security module refused it"),
                "the system's audit log may name the rule",
            ),
        }
    }

    pub fn of_locked_memory() -> Obstacle {
        Obstacle::new(
            "perf events were denied their buffers: the allowance of locked memory is used up",
            "end other profilers, or raise `ulimit -l`",
        )
    }

    pub(crate) fn of_counter(error: &io::Error) -> Obstacle {
        if let Err(obstacle) = perf_events() {
            obstacle
        } else if !hardware_counters().is_empty() {
            let cause = format!("this processor cannot sample that counter ({})", errno_text(error));
            Obstacle::new(cause, "pick another")
        } else if is_virtual() {
            Obstacle::new(
                "this is a virtual machine, and its host exposes no hardware counters",
                "use a software event, or enable the virtual PMU in the hypervisor",
            )
        } else {
            Obstacle::new("the kernel offers no hardware counters on this processor", "use a software event")
        }
    }

    /// For a failure to trace or read the thread.
    pub(crate) fn of_ptrace(tid: Pid, error: &io::Error) -> Obstacle {
        let (target, own) = (Status::of(tid).unwrap_or_default(), own_status());
        match setting("yama/ptrace_scope") {
            _ if target.tracer != 0 && !is_own_thread(target.tracer) => Obstacle::new(
                format!("a debugger or tracer (process {}) holds the target", target.tracer),
                "record without it",
            ),
            _ if own.uid != 0 && target.uid != own.uid => {
                Obstacle::new("the process belongs to another user", "run Vesper as that user or as root")
            }
            Some(1) if target.parent != own.pid => Obstacle::new(
                "kernel.yama.ptrace_scope is 1, which lets a process trace only its descendants",
                "launch the program with `vesper record -- PROGRAM`, or attach as root",
            ),
            Some(scope @ 2..) => Obstacle::new(
                format!("kernel.yama.ptrace_scope is {scope}, which forbids ptrace"),
                "an administrator can lower it to 1",
            ),
            _ if has_seccomp_filter() => Obstacle::new(
                format!("ptrace was denied ({}): a seccomp filter is in force", errno_text(error)),
                "start the container with `--cap-add SYS_PTRACE` to allow it",
            ),
            _ => Obstacle::new(
                format!("access was denied ({}): the process is set-uid or not dumpable", errno_text(error)),
                "run Vesper as root",
            ),
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}; {}.", self.cause, self.remedy)
    }
}

/// One line of `vesper doctor`.
pub struct Check {
    pub subject: &'static str,
    /// How it works, or why it does not.
    pub outcome: Result<String, Obstacle>,
}

/// Tries each mechanism for real.
pub fn examine() -> Vec<Check> {
    let (perf, ptrace) = (perf_events(), ptrace());
    let given = |ability: &Result<(), Obstacle>, how: &str| ability.clone().map(|()| how.to_owned());
    let clock = |how: &str| match &perf {
        Ok(()) => Ok(how.to_owned()),
        Err(_) => given(&ptrace, "by the timer fallback, at the rate of the kernel's tick"),
    };
    let buffers = perf
        .clone()
        .and_then(|()| Rings::allocate())
        .map(|rings| format!("with buffers of {} KB for each CPU", rings.sample_ring_size() / 1024));
    let kernel_time = match can_sample_kernel() {
        true => Ok("sampled under a [kernel] frame".to_owned()),
        false if perf.is_err() => given(&ptrace, "charged by the timer fallback to the code that caused it"),
        false => Err(Obstacle::new(
            "perf events may sample only user mode for this user",
            "record with `--sampler timer`, or as root",
        )),
    };
    let counters = match hardware_counters() {
        names if names.is_empty() => Err(Obstacle::of_counter(&io::ErrorKind::Unsupported.into())),
        names => Ok(names.join(", ")),
    };
    let attach = match setting("yama/ptrace_scope") {
        Some(1) if own_status().uid != 0 => Err(Obstacle::new(
            "kernel.yama.ptrace_scope is 1, so --pid gives no wall, syscalls, deep stacks or timer fallback",
            "launch the program with Vesper, or attach as root",
        )),
        _ => given(&ptrace, "to your own processes, with every event above"),
    };
    let check = |subject, outcome| Check { subject, outcome };
    vec![
        check("perf events", buffers),
        check("cpu", clock("time on a processor")),
        check("wall", ptrace.clone().and(clock("blocked threads too"))),
        check("page-faults", given(&perf, "those taken in user mode")),
        check("syscalls", given(&ptrace, "by ptrace, which slows each call")),
        check("hardware counters", counters),
        check("kernel time", kernel_time),
        check("deep stacks", given(&ptrace, "past the kernel's 64 KB copy, by a brief stop")),
        check("attaching", attach),
    ]
}

pub fn working_events() -> Vec<String> {
    let (perf, ptrace) = (perf_events().is_ok(), ptrace().is_ok());
    let software = [("cpu", perf || ptrace), ("wall", ptrace), ("page-faults", perf), ("syscalls", ptrace)];
    let working = software.into_iter().filter(|(_, works)| *works).map(|(name, _)| name.to_owned());
    working.chain(hardware_counters()).collect()
}

pub(crate) fn can_sample_kernel() -> bool {
    try_sampling(Counter::TASK_CLOCK, true).is_ok()
}

/// For a hardware counter.
pub fn try_counter(counter: Counter) -> Result<(), Obstacle> {
    try_sampling(counter, false).map_err(|error| Obstacle::of_counter(&error))
}

pub(crate) fn try_sampling(counter: Counter, kernel: bool) -> io::Result<()> {
    let output = Output::Samples { rate: Rate::Period(1_000_000), kernel };
    PerfEvent::open(Request { counter, output, scope: Scope::Thread }, 0, false).map(drop)
}

pub(crate) fn is_own_thread(tid: Pid) -> bool {
    Status::of(tid).is_ok_and(|status| status.pid == std::process::id())
}

pub(crate) fn own_status() -> Status {
    Status::of(std::process::id()).unwrap_or_default()
}

fn perf_events() -> Result<(), Obstacle> {
    try_sampling(Counter::TASK_CLOCK, false).map_err(|error| Obstacle::of_perf(&error))
}

fn hardware_counters() -> Vec<String> {
    counters::all()
        .filter(|(_, counter)| try_sampling(*counter, false).is_ok())
        .map(|(name, _)| name)
        .collect()
}

/// Tried on a child that is never released, and so runs nothing.
fn ptrace() -> Result<(), Obstacle> {
    let child = HeldChild::new(&["true".into()], &[]).map_err(|error| {
        Obstacle::new(format!("no process can be started ({error})"), "raise `ulimit -u`")
    })?;
    let pid = child.pid();
    let outcome = Tracee::seize(pid, false).map(drop).map_err(|error| Obstacle::of_ptrace(pid, &error));
    drop(child);
    wait::kill_and_reap(pid);
    outcome
}

/// Intel's, with two kinds of core that each have counters of their own.
pub(crate) fn is_hybrid() -> bool {
    fs::exists("/sys/bus/event_source/devices/cpu_atom").unwrap_or(false)
}

fn is_virtual() -> bool {
    fs::read_to_string("/proc/cpuinfo")
        .is_ok_and(|text| text.split_whitespace().any(|flag| flag == "hypervisor"))
}

fn has_seccomp_filter() -> bool {
    own_status().seccomp_filters > 0
}

fn setting(name: &str) -> Option<i32> {
    fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().parse().ok()
}

fn errno_text(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EPERM) => "EPERM".to_owned(),
        Some(libc::EACCES) => "EACCES".to_owned(),
        Some(libc::ENOSYS) => "ENOSYS".to_owned(),
        _ => error.to_string(),
    }
}
