use rustc_hash::FxHashMap;
use vesper_kernel::Pid;
use vesper_kernel::proc::{self, Blocked, Schedule, ThreadWatch};
use vesper_profile::{Marker, Notice};
use vesper_unwind::{Register, Registers};

use crate::cut::Reach;
use crate::machine::Obstacle;
use crate::recorder::{Recorder, Stack};
use crate::tally::Weight;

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
    /// By thread record, so that an `exec` starts afresh.
    threads: FxHashMap<u32, Watched>,
}

struct Watched {
    files: ThreadWatch,
    since: u64,
    schedule_then: Schedule,
    samples_then: u64,
    last_look: u64,
    /// In periods.
    charged_blocked: u64,
    charged_ready: u64,
    /// Good for as long as the thread has not run again.
    last_wait: Option<(Schedule, Blocked, Stack)>,
}

impl Wall {
    pub fn new(period_ns: u64, kernel_is_sampled: bool) -> Wall {
        Wall { period_ns, kernel_is_sampled, next_round: 0, threads: FxHashMap::default() }
    }

    pub fn next_round(&self) -> u64 {
        self.next_round
    }

    pub fn look(&mut self, recorder: &mut Recorder) {
        let start = recorder.now();
        let mut previous = std::mem::take(&mut self.threads);
        for tid in recorder.tasks.tids() {
            let Some(thread) = recorder.tasks.thread(tid) else { continue };
            let watched = previous.remove(&thread.record).map_or_else(|| Watched::open(tid, recorder), Ok);
            match watched.and_then(|mut watched| self.look_at(tid, &mut watched, recorder).map(|()| watched))
            {
                Ok(watched) => _ = self.threads.insert(thread.record, watched),
                Err(error) if proc::is_alive(tid) => {
                    let cause = match error.raw_os_error() {
                        Some(libc::EMFILE) => {
                            "there are more threads than `ulimit -n` allows files.".to_owned()
                        }
                        _ => Obstacle::of_ptrace(tid, &error).to_string(),
                    };
                    let name = recorder.name(thread.pid);
                    recorder.notice(Notice::warning(format!("The waits of {name} are missing: {cause}")));
                }
                Err(_) => {}
            }
        }
        let end = recorder.now();
        self.next_round = (start + self.period_ns).max(end + REST_FACTOR * (end - start));
    }

    fn look_at(&self, tid: Pid, watched: &mut Watched, recorder: &mut Recorder) -> std::io::Result<()> {
        let (now, schedule, blocked) = (recorder.now(), watched.files.schedule(), watched.files.blocked()?);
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
        let Some(blocked) = blocked.filter(|blocked| owed > 0 && blocked.sp != 0) else { return Ok(()) };
        let stack = match watched.last_wait {
            Some((then, same, stack)) if Some(then) == schedule && same == blocked => stack,
            _ => {
                let registers =
                    Registers::from_iter([(Register::SP, blocked.sp), (Register::IP, blocked.ip)]);
                let outcome = recorder.unwind_in_place(thread.pid, tid, registers);
                // If it ran meanwhile, the bytes are of no one stack. The time stays owed.
                if watched.files.blocked()? != Some(blocked) || watched.files.schedule() != schedule {
                    return Ok(());
                }
                recorder.intern(outcome, Reach::Gone)
            }
        };
        watched.last_wait = schedule.map(|schedule| (schedule, blocked, stack));
        watched.charged_blocked += owed;
        recorder.sample(tid, now, stack, false, Weight::periods(owed));
        Ok(())
    }
}

impl Watched {
    fn open(tid: Pid, recorder: &Recorder) -> std::io::Result<Watched> {
        let (files, now) = (ThreadWatch::open(tid)?, recorder.now());
        Ok(Watched {
            since: now,
            schedule_then: files.schedule().unwrap_or_default(),
            samples_then: recorder.tasks.thread(tid).map_or(0, |thread| thread.samples),
            last_look: now,
            charged_blocked: 0,
            charged_ready: 0,
            last_wait: None,
            files,
        })
    }
}
