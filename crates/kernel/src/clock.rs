use std::fs;
use std::sync::LazyLock;

use crate::{Pid, check};

// The low bits of a CPU clock's id, from the kernel's posix-timers_types.h.
const TICKS_IN_ALL_MODES: i32 = 0;
const TICKS_IN_USER_MODE: i32 = 1;
const EXACT: i32 = 2;
const PER_THREAD: i32 = 4;

/// The monotonic clock.
pub fn now_ns() -> u64 {
    read(libc::CLOCK_MONOTONIC).unwrap_or_default()
}

/// Perf records are stamped by the kernel's monotonic clock, from which that of a time namespace is set off.
pub(crate) fn from_kernel_ns(time_ns: u64) -> u64 {
    static OFFSET_NS: LazyLock<i64> = LazyLock::new(|| namespace_offset_ns().unwrap_or(0));
    time_ns.saturating_add_signed(*OFFSET_NS)
}

fn namespace_offset_ns() -> Option<i64> {
    // The file is about the namespace of this process's children.
    let [own, childrens] =
        ["time", "time_for_children"].map(|name| fs::read_link(format!("/proc/self/ns/{name}")).ok());
    let offsets = fs::read_to_string("/proc/self/timens_offsets").ok().filter(|_| own == childrens)?;
    let line = offsets.lines().find_map(|line| line.strip_prefix("monotonic"))?;
    let mut numbers = line.split_whitespace().flat_map(str::parse::<i64>);
    numbers.next()?.checked_mul(1_000_000_000)?.checked_add(numbers.next()?)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CpuTime {
    pub total_ns: u64,
    pub kernel_ns: u64,
}

impl CpuTime {
    /// Of all the threads that a process has had. It can be read until the process is reaped.
    pub fn of(pid: Pid) -> Option<CpuTime> {
        let total_ns = read(cpu_clock(pid, EXACT))?;
        let [user, all] = [TICKS_IN_USER_MODE, TICKS_IN_ALL_MODES].map(|kind| read(cpu_clock(pid, kind)));
        // The kernel knows the split only by ticks, and scales it in the same way for getrusage.
        let kernel = u128::from(total_ns) * u128::from(all?.saturating_sub(user?)) / u128::from(all?.max(1));
        Some(CpuTime { total_ns, kernel_ns: kernel as u64 })
    }
}

/// The id by which the threads of its own process can name a thread's CPU clock.
pub fn thread_cpu_clock(tid: Pid) -> libc::clockid_t {
    cpu_clock(tid, EXACT | PER_THREAD)
}

fn cpu_clock(id: Pid, kind: i32) -> libc::clockid_t {
    (!(id as i32) << 3) | kind
}

fn read(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is a valid place for the result.
    check(unsafe { libc::clock_gettime(clock, &mut time) }).ok()?;
    Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}
