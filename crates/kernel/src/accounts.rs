//! What the kernel has counted of a process so far.

use crate::{Pid, proc};

/// From `/proc/PID/stat`, which any thread has too.
#[derive(Clone, Copy, Debug)]
pub struct Stat {
    pub parent: Pid,
    /// On the clock of [`since_boot_ns`], rounded down to a tick. It tells apart two holders of one id.
    pub started_ns: u64,
    /// It changes at an `exec`, where addresses are random. Zero for a process that may not be traced.
    pub stack_start: u64,
    /// Of the children that it has waited for.
    pub childrens_cpu_ns: u64,
    pub resident_bytes: u64,
}

impl Stat {
    pub fn of(id: Pid) -> Option<Stat> {
        const FIRST_AFTER_NAME: usize = 3;
        let text = proc::text(id, "stat").ok()?;
        let fields: Vec<&str> = text.rsplit_once(')')?.1.split_whitespace().collect();
        // By its number in proc_pid_stat(5).
        let field = |number: usize| fields.get(number - FIRST_AFTER_NAME)?.parse::<u64>().ok();
        Some(Stat {
            parent: field(4)? as Pid,
            started_ns: field(22)? * tick_ns(),
            stack_start: field(28)?,
            childrens_cpu_ns: (field(16)? + field(17)?) * tick_ns(),
            resident_bytes: field(24)? * rustix::param::page_size() as u64,
        })
    }
}

pub fn tick_ns() -> u64 {
    1_000_000_000 / rustix::param::clock_ticks_per_second()
}

pub fn since_boot_ns() -> u64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The bytes read and written by system calls, also by the children that it has waited for.
pub fn transferred_bytes(pid: Pid) -> Option<[u64; 2]> {
    let text = proc::text(pid, "io").ok()?;
    Some([number(&text, "rchar")?, number(&text, "wchar")?])
}

pub fn context_switches(pid: Pid, tid: Pid) -> Option<u64> {
    let text = proc::text(pid, &format!("task/{tid}/status")).ok()?;
    Some(number(&text, "voluntary_ctxt_switches")? + number(&text, "nonvoluntary_ctxt_switches")?)
}

pub(crate) fn number(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?.trim().parse().ok()
}
