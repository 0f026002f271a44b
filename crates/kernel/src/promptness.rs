//! Getting a core at once on waking, with no privileges.
//!
//! From Linux 6.12 a thread may ask for a short time slice. It gets no more CPU time for that, but when it wakes it
//! goes before threads with longer ones.

use std::num::NonZero;

use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity, set_current_timer_slack};

use crate::check;

const SHORTEST_SLICE_NS: u64 = 100_000;

/// Older kernels report no slice.
pub fn is_offered() -> bool {
    attributes().is_some_and(|it| it.sched_policy == libc::SCHED_OTHER as u32 && it.sched_runtime > 0)
}

/// For the calling thread, which is then kept to these CPUs. A refusal leaves it as it was.
pub fn ask(cpus: &[u32]) {
    let _ = set_current_timer_slack(NonZero::new(1));
    let Some(usual) = attributes().filter(|_| is_offered()) else { return };
    let short = libc::sched_attr { sched_runtime: SHORTEST_SLICE_NS, ..usual };
    // SAFETY: `short` states its own size.
    if check(unsafe { libc::syscall(libc::SYS_sched_setattr, 0, &short, 0) }).is_ok() {
        let mut set = CpuSet::new();
        cpus.iter()
            .map(|&cpu| cpu as usize)
            .filter(|&cpu| cpu < CpuSet::MAX_CPU)
            .for_each(|cpu| set.set(cpu));
        let _ = sched_setaffinity(None, &set);
    }
}

/// Those that the kernel lets a thread of this cgroup move to, whatever this one is kept to.
pub fn usable_cpus() -> Vec<u32> {
    let widest = || {
        let mut all = CpuSet::new();
        (0..CpuSet::MAX_CPU).for_each(|cpu| all.set(cpu));
        let _ = sched_setaffinity(None, &all);
        sched_getaffinity(None).ok()
    };
    let set = std::thread::Builder::new().spawn(widest).ok().and_then(|thread| thread.join().ok()?);
    let set = set.or_else(|| sched_getaffinity(None).ok()).unwrap_or_default();
    (0..CpuSet::MAX_CPU).filter(|&cpu| set.is_set(cpu)).map(|cpu| cpu as u32).collect()
}

fn attributes() -> Option<libc::sched_attr> {
    // SAFETY: the structure holds only integers, and the kernel is told its size.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        check(libc::syscall(libc::SYS_sched_getattr, 0, &mut attributes, size_of::<libc::sched_attr>(), 0))
            .ok()?;
        Some(attributes)
    }
}
