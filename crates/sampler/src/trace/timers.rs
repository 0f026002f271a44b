//! The fallback where perf events are denied: a timer on each thread's CPU clock, made in the target by
//! injected system calls. It fires at the kernel's tick, and only on the way back to user mode.

use std::io;

use rustc_hash::FxHashMap;
use vesper_kernel::proc::{self, Status};
use vesper_kernel::ptrace::Origin;
use vesper_kernel::wait::Trap;
use vesper_kernel::{Pid, clock};
use vesper_profile::Notice;

use super::LIBC_SIGNAL;
use super::inject::Injection;
use super::stop::{Answer, Stop};
use crate::machine;

/// Five of the longest ticks.
const LATE_NS: u64 = 50_000_000;
const CLOCK_READINGS: [i64; 3] = [libc::SYS_clock_gettime, libc::SYS_getrusage, libc::SYS_times];
const TAG: u64 = u64::from_be_bytes(*b"vesper\0\x01");

pub struct Timers {
    period_ns: u64,
    /// Carried by these timers' signals, and not by those of timers that an earlier recording left behind.
    tag: u64,
    own_seccomp_filters: u32,
    processes: FxHashMap<Pid, ProcessTimers>,
}

/// Any one thread can make and delete the timers of all, so the others need not be stopped for it.
#[derive(Default)]
struct ProcessTimers {
    wanted: Vec<Pid>,
    running: FxHashMap<Pid, u64>,
    /// Threads that have no timer while nothing is switched on.
    resting: Vec<Pid>,
    /// A timer outlives its thread, and counts against the user's limit on pending signals.
    stale: Vec<u64>,
}

impl Timers {
    pub fn new(period_ns: u64) -> Timers {
        let own_seccomp_filters = machine::own_status().seccomp_filters;
        Timers { period_ns, tag: TAG ^ clock::now_ns(), own_seccomp_filters, processes: FxHashMap::default() }
    }

    pub fn want(&mut self, pid: Pid, tid: Pid) {
        self.processes.entry(pid).or_default().wanted.push(tid);
    }

    pub fn retire(&mut self, pid: Pid, tid: Pid) {
        if let Some(process) = self.processes.get_mut(&pid) {
            process.wanted.retain(|&wanted| wanted != tid);
            process.resting.retain(|&resting| resting != tid);
            process.stale.extend(process.running.remove(&tid));
        }
    }

    /// An exit or an `exec` deletes the timers.
    pub fn forget(&mut self, pid: Pid) {
        self.processes.remove(&pid);
    }

    pub fn retire_all(&mut self) {
        for process in self.processes.values_mut() {
            process.wanted.clear();
            process.resting.clear();
            process.stale.extend(process.running.drain().map(|(_, timer)| timer));
        }
    }

    /// Has the process's timers deleted, until [`Timers::wake`].
    pub fn rest(&mut self, pid: Pid) {
        let Some(process) = self.processes.get_mut(&pid) else { return };
        for (tid, timer) in process.running.drain() {
            process.resting.push(tid);
            process.stale.push(timer);
        }
    }

    /// Returns the threads that want their timers back.
    pub fn wake(&mut self) -> Vec<Pid> {
        let mut woken = Vec::new();
        for process in self.processes.values_mut() {
            woken.extend(&process.resting);
            process.wanted.append(&mut process.resting);
        }
        woken
    }

    pub fn has_work(&self, pid: Pid) -> bool {
        self.processes
            .get(&pid)
            .is_some_and(|process| !process.wanted.is_empty() || !process.stale.is_empty())
    }

    /// The periods that the stop stands for, if one of these timers caused it.
    pub fn periods_at(&self, stop: &Stop) -> io::Result<Option<u64>> {
        if stop.trap != Trap::Signal(LIBC_SIGNAL) {
            return Ok(None);
        }
        Ok(match stop.tracee.signal_origin()? {
            Origin::Timer { value, overruns } if value == self.tag => Some(1 + u64::from(overruns)),
            _ => None,
        })
    }

    /// A timer also waits for the end of a system call, which is then the right place for the time.
    pub fn doubt(&self, periods: u64, syscall: Option<i64>) -> Option<Notice> {
        let is_brief = syscall.is_none_or(|number| CLOCK_READINGS.contains(&number));
        (is_brief && (periods - 1).saturating_mul(self.period_ns) > LATE_NS).then(|| {
            Notice::warning(
                "A timer fired over 50 ms late, and all that time went to one stack. That happens on a busy machine, \
                 above all to a thread that keeps reading its CPU clock. Record again when a core is free.",
            )
        })
    }

    /// Uses a pause or a sample to make and delete the process's timers.
    pub fn tend(&mut self, pid: Pid, stop: &mut Stop) -> io::Result<()> {
        let Some(process) = self.processes.get_mut(&pid) else { return Ok(()) };
        let (wanted, stale) = (std::mem::take(&mut process.wanted), std::mem::take(&mut process.stale));
        if wanted.is_empty() && stale.is_empty() {
            return Ok(());
        }
        let outcome = Status::of(stop.tid()).and_then(|status| {
            if status.seccomp_filters > self.own_seccomp_filters {
                return Err(io::Error::other("its own seccomp filter might kill it for making a timer"));
            }
            let mut injection = Injection::begin(stop.tracee, stop.changes)?;
            stop.answer = Answer::Given;
            // It fails only if the program has deleted a timer that was not its own.
            stale.into_iter().for_each(|timer| _ = injection.call(libc::SYS_timer_delete, [timer, 0, 0, 0]));
            let started = make_harmless(&mut injection, &status).and_then(|()| {
                let mut threads =
                    wanted.iter().filter_map(|&tid| Some((tid, Status::of(tid).ok()?.inner_tid)));
                threads.try_for_each(|(tid, inner_tid)| {
                    match start_timer(&mut injection, inner_tid, self.period_ns, self.tag) {
                        // The thread has ended meanwhile.
                        Err(error) if matches!(error.raw_os_error(), Some(libc::EINVAL | libc::ESRCH)) => {
                            Ok(())
                        }
                        timer => timer.map(|timer| _ = process.running.insert(tid, timer)),
                    }
                })
            });
            injection.finish().and(started)
        });
        let matters = |error: &io::Error| {
            !wanted.is_empty() && error.raw_os_error() != Some(libc::ESRCH) && proc::is_alive(stop.tid())
        };
        if let Some(error) = outcome.err().filter(matters) {
            let name = stop.recorder.name(pid);
            stop.recorder.notice(Notice::warning(format!("Threads of {name} have no CPU samples: {error}.")));
        }
        Ok(())
    }
}

/// If Vesper is killed the timers run on, and the default action of their signal would end the program.
fn make_harmless(injection: &mut Injection, status: &Status) -> io::Result<()> {
    if status.caught.contains(LIBC_SIGNAL) || status.ignored.contains(LIBC_SIGNAL) {
        return Ok(());
    }
    let action = injection.put(&[libc::SIG_IGN as u64, 0, 0, 0])?;
    injection.call(libc::SYS_rt_sigaction, [LIBC_SIGNAL as u64, action, 0, size_of::<u64>() as u64])
}

fn start_timer(injection: &mut Injection, inner_tid: Pid, period_ns: u64, tag: u64) -> io::Result<u64> {
    // A `struct sigevent`. The kernel puts the timer's id in the unused end of it.
    let notification = LIBC_SIGNAL as u64 | (libc::SIGEV_THREAD_ID as u64) << 32;
    let event = injection.put(&[tag, notification, inner_tid.into(), 0, 0, 0, 0, 0])?;
    let (clock, id_address) = (clock::thread_cpu_clock(inner_tid) as u64, event + 56);
    injection.call(libc::SYS_timer_create, [clock, event, id_address, 0])?;
    let timer = injection.get(id_address)?;
    let (seconds, nanoseconds) = (period_ns / 1_000_000_000, period_ns % 1_000_000_000);
    let interval = injection.put(&[seconds, nanoseconds, seconds, nanoseconds])?;
    injection.call(libc::SYS_timer_settime, [timer, 0, interval, 0]).map(|()| timer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_timer_that_missed_many_ticks_is_in_doubt() {
        let is_doubted = |period_ns, periods| Timers::new(period_ns).doubt(periods, None).is_some();
        assert!(is_doubted(1_000_000, 60) && !is_doubted(1_000_000, 10) && !is_doubted(1_000_000_000, 1));
        let after = |call| Timers::new(1_000_000).doubt(60, Some(call)).is_some();
        assert!(after(libc::SYS_clock_gettime) && !after(libc::SYS_read));
    }
}
