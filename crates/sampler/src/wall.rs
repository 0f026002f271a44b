use rustc_hash::FxHashMap;
use vesper_kernel::Pid;
use vesper_kernel::proc::{self, Blocked, Schedule, ThreadWatch};
use vesper_profile::{Marker, Notice};
use vesper_unwind::{Register, Registers};

use crate::cut::Reach;
use crate::machine::Obstacle;
use crate::recorder::{Recorder, Stack};
use crate::tally::Weight;
use crate::tasks::LiveThread;

/// With many threads a round takes long; the rest between rounds is at least this many times as long.
const REST_FACTOR: u64 = 3;

/// CPU samples trail the scheduler's figure by a little, and only a longer lag is kernel time.
const KERNEL_SLACK_PERIODS: u64 = 3;

/// Adds to the CPU samples the time that threads spend off the CPU, without stopping or waking them.
///
/// The scheduler's own totals say how much time is owed, and each look says to which stack. Counting the
/// looks alone would overstate waiting, since Vesper gets a core most easily when the target has left it.
pub struct Wall {
    period_ns: u64,
    kernel_is_sampled: bool,
    next_round: u64,
    /// What threads that ended were owed beyond whole periods.
    remainder_ns: u64,
    /// By thread record, so that an `exec` starts afresh.
    threads: FxHashMap<u32, Watched>,
}

struct Watched {
    /// Opened afresh for each look when descriptors are short.
    files: Option<ThreadWatch>,
    since: u64,
    schedule_then: Schedule,
    samples_then: u64,
    last_look: u64,
    /// In periods.
    charged_blocked: u64,
    charged_ready: u64,
    was_blocked: bool,
    /// Good for as long as the thread has not run again.
    last_wait: Option<(Schedule, Blocked, Stack)>,
}

impl Wall {
    pub fn new(period_ns: u64, kernel_is_sampled: bool) -> Wall {
        Wall { period_ns, kernel_is_sampled, next_round: 0, remainder_ns: 0, threads: FxHashMap::default() }
    }

    pub fn next_round(&self) -> u64 {
        self.next_round
    }

    pub fn look(&mut self, recorder: &mut Recorder) {
        let start = recorder.now();
        for tid in recorder.tasks.tids() {
            let Some(thread) = recorder.tasks.thread(tid) else { continue };
            let mut watched = self.threads.remove(&thread.record);
            let kept = watched.as_mut().and_then(|watched| watched.files.take());
            let outcome = kept.map_or_else(|| ThreadWatch::open(tid), Ok).and_then(|files| {
                let watched = watched.get_or_insert_with(|| Watched::new(thread, &files, recorder.now()));
                self.look_at(tid, &files, watched, recorder)
                    .map(|()| watched.files = files.may_keep().then_some(files))
            });
            self.threads.extend(watched.map(|watched| (thread.record, watched)));
            if let Some(error) = outcome.err().filter(|_| proc::is_alive(tid)) {
                let cause = match error.raw_os_error() {
                    Some(libc::EMFILE) => "Vesper has run out of open files; raise `ulimit -n`.".to_owned(),
                    _ => Obstacle::of_ptrace(tid, &error).to_string(),
                };
                let name = recorder.name(thread.pid);
                recorder.notice(Notice::warning(format!("The waits of {name} are missing: {cause}")));
            }
        }
        let end = recorder.now();
        self.next_round = (start + self.period_ns).max(end + REST_FACTOR * (end - start));
    }

    /// Charges what is left of a thread's life: to the wait that it was last seen in, or else to a marker.
    pub fn settle(&mut self, thread: LiveThread, end: u64, recorder: &mut Recorder) {
        let watched = self.threads.remove(&thread.record);
        let (since, charged) = watched.as_ref().map_or((thread.start_ns, thread.samples), |watched| {
            (watched.since, thread.samples - watched.samples_then)
        });
        let last_wait = watched.and_then(|watched| watched.last_wait.filter(|_| watched.was_blocked));
        let slack = if last_wait.is_none() && charged > 0 { KERNEL_SLACK_PERIODS } else { 0 };
        let owed_ns = self.remainder_ns + end.saturating_sub(since + (charged + slack) * self.period_ns);
        self.remainder_ns = owed_ns % self.period_ns;
        if owed_ns >= self.period_ns {
            let stack =
                last_wait.map_or_else(|| recorder.marked(None, Marker::Unseen), |(_, _, stack)| stack);
            recorder.charge_record(thread.record, end, stack, Weight::periods(owed_ns / self.period_ns));
        }
    }

    fn look_at(
        &self,
        tid: Pid,
        files: &ThreadWatch,
        watched: &mut Watched,
        recorder: &mut Recorder,
    ) -> std::io::Result<()> {
        let (now, schedule, blocked) = (recorder.now(), files.schedule(), files.blocked()?);
        let Some(thread) = recorder.tasks.thread(tid) else { return Ok(()) };
        let periods = |ns: u64| ns / self.period_ns;
        let on_cpu = thread.samples - watched.samples_then - watched.charged_blocked - watched.charged_ready;
        let (running_ns, ready_ns) = schedule.map_or((0, 0), |schedule| {
            let then = watched.schedule_then;
            (
                schedule.running_ns.saturating_sub(then.running_ns),
                schedule.ready_ns.saturating_sub(then.ready_ns),
            )
        });

        let ready = periods(ready_ns).saturating_sub(watched.charged_ready);
        if ready > 0 {
            let stack = recorder.marked(recorder.last_stack(tid), Marker::WaitingForCore);
            recorder.charge(tid, now, stack, Weight::periods(ready));
            watched.charged_ready += ready;
        }
        let kernel = periods(running_ns).saturating_sub(on_cpu + KERNEL_SLACK_PERIODS);
        if kernel > 0 && !self.kernel_is_sampled {
            let stack = recorder.marked(None, Marker::Kernel);
            recorder.charge(tid, now, stack, Weight::periods(kernel));
        }

        let owed = match schedule {
            Some(_) => {
                let not_blocked = running_ns.max(on_cpu * self.period_ns) + ready_ns;
                periods(now.saturating_sub(watched.since + not_blocked))
                    .saturating_sub(watched.charged_blocked)
            }
            None => periods(now) - periods(watched.last_look),
        };
        watched.last_look = now;
        watched.was_blocked = blocked.is_some();
        let Some(blocked) = blocked.filter(|blocked| blocked.sp != 0) else { return Ok(()) };
        let stack = match watched.last_wait {
            Some((then, same, stack)) if Some(then) == schedule && same == blocked => stack,
            _ => {
                let registers =
                    Registers::from_iter([(Register::SP, blocked.sp), (Register::IP, blocked.ip)]);
                let outcome = recorder.unwind_in_place(thread.pid, tid, registers);
                // If it ran meanwhile, the bytes are of no one stack. The time stays owed.
                if files.blocked()? != Some(blocked) || files.schedule() != schedule {
                    return Ok(());
                }
                recorder.intern(outcome, Reach::Gone)
            }
        };
        watched.last_wait = schedule.map(|schedule| (schedule, blocked, stack));
        if owed > 0 {
            watched.charged_blocked += owed;
            recorder.sample(tid, now, stack, false, Weight::periods(owed));
        }
        Ok(())
    }
}

impl Watched {
    fn new(thread: LiveThread, files: &ThreadWatch, now: u64) -> Watched {
        let (since, schedule_then, samples_then) = match thread.is_fresh {
            true => (thread.start_ns, Schedule::default(), 0),
            false => (now, files.schedule().unwrap_or_default(), thread.samples),
        };
        Watched {
            files: None,
            since,
            schedule_then,
            samples_then,
            last_look: since,
            charged_blocked: 0,
            charged_ready: 0,
            was_blocked: false,
            last_wait: None,
        }
    }
}
