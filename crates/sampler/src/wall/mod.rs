mod reason;

use std::ops::Range;

use rustc_hash::FxHashMap;
use vesper_kernel::Pid;
use vesper_kernel::proc::{self, Blocked, Schedule, ThreadWatch};
use vesper_profile::{Marker, Notice, Wait};
use vesper_unwind::{Cut, Register, Registers};

use self::reason::Reasons;
use crate::cut::Reach;
use crate::machine::Obstacle;
use crate::recorder::{Recorder, Stack};
use crate::tally::Weight;
use crate::tasks::LiveThread;

/// With many threads a round takes long; the rest between rounds is at least this many times as long.
const REST_FACTOR: u64 = 3;

/// While nothing is switched on, only the scheduler's totals are read, so that they are not stale at the switch.
const IDLE_ROUND_NS: u64 = 100_000_000;

/// CPU samples trail the scheduler's figure by a little, and only a longer lag is kernel time.
const KERNEL_SLACK_PERIODS: u64 = 3;

/// What a thread is owed after so long a gap between looks is spread over the gap.
const LONG_GAP_NS: u64 = 200_000_000;
const LATE_START_NS: u64 = 50_000_000;
const NOTABLE_LATENESS_NS: u64 = 2_000_000_000;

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
    /// At the last look.
    schedule: Schedule,
    /// The parts of its time, and of the scheduler's totals, that were switched on.
    recorded_ns: u64,
    running_ns: u64,
    ready_ns: u64,
    samples_then: u64,
    last_look: u64,
    /// In periods.
    charged_blocked: u64,
    charged_ready: u64,
    /// A long time without looks, whose waiting is owed until the thread is next seen in a wait.
    unseen: Range<u64>,
    was_blocked: bool,
    /// A wait whose stack led outside all known code at the first look.
    doubted: Option<Blocked>,
    /// Good for as long as the thread has not run again.
    last_wait: Option<(Schedule, Blocked, Waiting)>,
    reasons: Reasons,
}

#[derive(Clone, Copy)]
struct Waiting {
    stack: Stack,
    reason: Marker,
}

impl Wall {
    pub fn new(period_ns: u64, kernel_is_sampled: bool) -> Wall {
        Wall { period_ns, kernel_is_sampled, next_round: 0, remainder_ns: 0, threads: FxHashMap::default() }
    }

    pub fn next_round(&self) -> u64 {
        self.next_round
    }

    pub fn wake(&mut self) {
        self.next_round = 0;
    }

    /// Threads that have ended must have been settled.
    pub fn look(&mut self, recorder: &mut Recorder) {
        let start = recorder.now();
        if self.next_round != 0
            && start > self.next_round + NOTABLE_LATENESS_NS
            && !recorder.switches.is_idle()
        {
            recorder.notice(Notice::warning(
                "Vesper was stopped or held up for seconds. All the waiting of that time is charged to the wait in \
                 which each thread was seen next.",
            ));
        }
        // What is left in it afterwards was ended by an `exec`.
        let mut earlier = std::mem::take(&mut self.threads);
        // An attached thread's time counts from here, and not from when the slow first looks at the others are over.
        for tid in recorder.tasks.tids() {
            if let Some(thread) = recorder.tasks.thread(tid)
                && !thread.is_fresh
                && !earlier.contains_key(&thread.record)
                && let Ok(files) = ThreadWatch::open(tid)
            {
                earlier.insert(thread.record, Watched::new(thread, &files, recorder.now()));
            }
        }
        for tid in recorder.tasks.tids() {
            let Some(thread) = recorder.tasks.thread(tid) else { continue };
            let mut watched = earlier.remove(&thread.record);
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
        let interval_ns = if recorder.switches.is_idle() { IDLE_ROUND_NS } else { self.period_ns };
        self.next_round = (start + interval_ns).max(end + REST_FACTOR * (end - start));
    }

    /// Charges what is left of a thread's life: to the wait that it was last seen in, or else to a marker.
    pub fn settle(&mut self, thread: LiveThread, end: u64, recorder: &mut Recorder) {
        let watched = self.threads.remove(&thread.record);
        let (last_look, recorded_ns, charged) =
            watched.as_ref().map_or((thread.start_ns, 0, thread.samples), |watched| {
                (watched.last_look, watched.recorded_ns, thread.samples - watched.samples_then)
            });
        let recorded_ns = recorded_ns + recorder.switches.recorded_ns(thread.pid, thread.tid, last_look..end);
        let recorded_ns = recorded_ns.saturating_sub(last_look.saturating_sub(end));
        let last_wait = watched.and_then(|watched| watched.last_wait.filter(|_| watched.was_blocked));
        let slack = if last_wait.is_none() && charged > 0 { KERNEL_SLACK_PERIODS } else { 0 };
        let owed_ns = self.remainder_ns + recorded_ns.saturating_sub((charged + slack) * self.period_ns);
        self.remainder_ns = owed_ns % self.period_ns;
        if owed_ns >= self.period_ns {
            let stack = match last_wait {
                Some((_, _, Waiting { stack, reason })) => recorder.marked(Some(stack), reason),
                None => recorder.marked(None, Marker::Unseen),
            };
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
        let (now, schedule) = (recorder.now(), files.schedule());
        let Some(thread) = recorder.tasks.thread(tid) else { return Ok(()) };
        recorder.switches.catch_up();
        let (recorded_before, gap) = (watched.recorded_ns, watched.last_look..now);
        watched.advance(
            now,
            recorder.switches.recorded_ns(thread.pid, tid, watched.last_look..now),
            schedule,
        );
        let is_recorded = recorder.switches.record(thread.pid, tid, now);
        let blocked = if is_recorded { files.blocked()? } else { None };
        let periods = |ns: u64| ns / self.period_ns;
        let on_cpu = thread.samples - watched.samples_then - watched.charged_blocked - watched.charged_ready;
        let Watched { recorded_ns, running_ns, ready_ns, .. } = *watched;

        // No part of it may go to a time when the thread was off.
        let gap = if recorded_ns - recorded_before == now.saturating_sub(gap.start) { gap } else { now..now };
        if now - gap.start.min(now) > LONG_GAP_NS {
            watched.unseen = gap.clone();
        }

        let ready = periods(ready_ns).saturating_sub(watched.charged_ready);
        if ready > 0 {
            let stack = recorder.marked(recorder.last_stack(tid), Marker::Waiting(Wait::Core));
            let rest = spread(tid, &gap, stack, ready, recorder);
            recorder.charge(tid, now, stack, rest);
            watched.charged_ready += ready;
        }
        let kernel = periods(running_ns).saturating_sub(on_cpu + KERNEL_SLACK_PERIODS);
        if kernel > 0 && !self.kernel_is_sampled {
            let stack = recorder.marked(None, Marker::Kernel);
            let rest = spread(tid, &gap, stack, kernel, recorder);
            recorder.charge(tid, now, stack, rest);
        }

        let owed = match schedule {
            Some(_) => {
                let not_blocked = running_ns.max(on_cpu * self.period_ns) + ready_ns;
                periods(recorded_ns.saturating_sub(not_blocked)).saturating_sub(watched.charged_blocked)
            }
            None => periods(recorded_ns) - periods(recorded_before),
        };
        if !is_recorded {
            // Its stack is not to be read now, so what it is owed goes to the wait that it was last seen in.
            if let Some((_, _, waiting)) = watched.last_wait.filter(|_| watched.was_blocked && owed > 0) {
                let stack = recorder.marked(Some(waiting.stack), waiting.reason);
                watched.charged_blocked += owed;
                recorder.charge(tid, now, stack, Weight::periods(owed));
            }
            recorder.forget_last_stack(tid);
            return Ok(());
        }
        watched.was_blocked = blocked.is_some();
        let Some(blocked) = blocked.filter(|blocked| blocked.sp != 0) else { return Ok(()) };
        let waiting = match watched.last_wait {
            Some((then, same, waiting)) if Some(then) == schedule && same == blocked => waiting,
            _ => {
                let registers =
                    Registers::from_iter([(Register::SP, blocked.sp), (Register::IP, blocked.ip)]);
                let outcome = recorder.unwind_in_place(thread.pid, tid, registers);
                let is_sibling = |id| recorder.tasks.thread(id).is_some_and(|other| other.pid == thread.pid);
                let reason = Marker::Waiting(watched.reasons.of(tid, &blocked, now, is_sibling));
                // If it ran meanwhile, the bytes are of no one stack. The time stays owed.
                if files.blocked()? != Some(blocked) || files.schedule() != schedule {
                    return Ok(());
                }
                // The same if it was switched off, and then began this wait.
                if !recorder.switches.record_now(thread.pid, tid) {
                    return Ok(());
                }
                // The record of a library that it has just mapped may still be in the rings.
                if outcome == Err(Cut::Unmapped) && watched.doubted.replace(blocked) != Some(blocked) {
                    return Ok(());
                }
                Waiting { stack: recorder.intern(outcome, Reach::Gone), reason }
            }
        };
        watched.last_wait = schedule.map(|schedule| (schedule, blocked, waiting));
        if owed > 0 {
            watched.charged_blocked += owed;
            let stack = recorder.marked(Some(waiting.stack), waiting.reason);
            let unseen = std::mem::take(&mut watched.unseen);
            let earlier = owed.min(periods(unseen.end - unseen.start));
            let rest =
                Weight::periods(spread(tid, &unseen, stack, earlier, recorder).samples + owed - earlier);
            recorder.sample_with(tid, now, waiting.stack, Some(waiting.reason), rest);
        }
        Ok(())
    }
}

/// Gives each whole slice of a long gap its part of the periods. Returns the rest.
fn spread(tid: Pid, gap: &Range<u64>, stack: Stack, periods: u64, recorder: &mut Recorder) -> Weight {
    let (length_ns, mut time, mut given) = (gap.end.saturating_sub(gap.start), gap.start, 0);
    while length_ns > LONG_GAP_NS
        && let end = recorder.slice_end(time)
        && end < gap.end
    {
        let due = (u128::from(periods) * u128::from(end - gap.start) / u128::from(length_ns)) as u64;
        if due > given {
            recorder.charge(tid, time, stack, Weight::periods(due - given));
        }
        (time, given) = (end, due);
    }
    Weight::periods(periods - given)
}

impl Watched {
    fn new(thread: LiveThread, files: &ThreadWatch, now: u64) -> Watched {
        // Vesper was held up as the program began.
        let is_late = thread.was_held && now.saturating_sub(thread.start_ns) > LATE_START_NS;
        let (since, schedule, samples_then) = match thread.is_fresh || is_late {
            true => (thread.start_ns, Schedule::default(), 0),
            false => (now, files.schedule().unwrap_or_default(), thread.samples),
        };
        Watched {
            files: None,
            schedule,
            recorded_ns: 0,
            running_ns: 0,
            ready_ns: 0,
            samples_then,
            last_look: since,
            charged_blocked: 0,
            charged_ready: 0,
            unseen: 0..0,
            was_blocked: false,
            doubted: None,
            last_wait: None,
            reasons: Reasons::default(),
        }
    }

    /// Where a switch fell between two looks, the scheduler's time is taken to be spread evenly.
    fn advance(&mut self, now: u64, recorded_ns: u64, schedule: Option<Schedule>) {
        let length_ns = now.saturating_sub(std::mem::replace(&mut self.last_look, now));
        let part = |ns: u64| match recorded_ns < length_ns {
            true => (u128::from(ns.min(length_ns)) * u128::from(recorded_ns) / u128::from(length_ns)) as u64,
            false => ns,
        };
        self.recorded_ns += recorded_ns;
        if let Some(schedule) = schedule {
            let then = std::mem::replace(&mut self.schedule, schedule);
            self.running_ns += part(schedule.running_ns.saturating_sub(then.running_ns));
            self.ready_ns += part(schedule.ready_ns.saturating_sub(then.ready_ns));
        }
    }
}
