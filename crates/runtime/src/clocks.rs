//! Charging an interval, and finding the parts of it that were off the core or in the kernel.
//!
//! The thread's CPU clocks tell both, but cost a system call each, so they are read only after an interval
//! that may hold news. Losing the core makes an interval long. The kernel learns the mode only at its timer
//! interrupts, whose times are known, and each of those lengthens the interval that it falls in.

use vesper_protocol::area::{Header, Node, Word, ticks};

use crate::kernel::{Clock, read_clock};
use crate::thread::Recording;
use crate::{counters, tree};

/// No interrupt or context switch fits in less.
const SHORT_NS: u64 = 600;
/// After a longer interval, a reading costs little in proportion.
pub const LONG_NS: u64 = 20_000;
/// How late a timer interrupt may come, if the thread is on a core at all.
const LATENESS_NS: u64 = 250_000;
/// Less than this is the jitter of a reading.
const LEAST_ABSENCE_NS: u64 = 1_000;
/// The rate of the ticks is known to about one part in this many.
const RATE_ERROR: u64 = 4096;
const EAGER_READINGS: u64 = 16;

static QUICKEST_READING: Word = Word::new(u64::MAX / 4);

pub fn in_ticks(header: &Header, ns: u64) -> u64 {
    ((u128::from(ns) * u128::from(header.ticks_per_ns.get())) >> 32) as u64
}

/// Never zero, which would close the gate. Only the slow path writes the timeline.
pub fn short_interval(header: &Header) -> u64 {
    if header.annex.has_ring() {
        return 1;
    }
    in_ticks(header, counters::shortest_event_ns(header).min(SHORT_NS)).max(1)
}

struct Sample {
    at: u64,
    cpu_ns: u64,
    sampled_ns: u64,
    sampled_user_ns: u64,
    /// An interrupt or another thread came in between, so the parts may not agree.
    was_disturbed: bool,
}

impl Sample {
    /// When hurried, it trusts that no timer interrupt comes before its time.
    fn take(recording: &Recording, is_hurried: bool) -> Option<Sample> {
        let sample = Sample::read(recording, is_hurried);
        if sample.is_none() {
            recording.header().clocks_missed.set(1);
        }
        sample
    }

    fn read(recording: &Recording, is_hurried: bool) -> Option<Sample> {
        let known = &recording.thread.reading;
        let before = ticks();
        let cpu_ns = read_clock(Clock::Exact)?;
        let at = ticks();
        let is_wanted = !is_hurried || at >= recording.thread.awaited.get();
        let sampled_ns = if is_wanted { read_clock(Clock::Sampled)? } else { known.sampled_ns.get() };
        let took = ticks().wrapping_sub(before);
        let has_moved = sampled_ns != known.sampled_ns.get();
        let sampled_user_ns =
            if has_moved { read_clock(Clock::SampledUser)? } else { known.sampled_user_ns.get() };
        let quickest = QUICKEST_READING.get();
        if took < quickest && is_wanted {
            QUICKEST_READING.set(took);
        }
        let was_disturbed = took > 2 * quickest + in_ticks(recording.header(), SHORT_NS);
        Some(Sample { at, cpu_ns, sampled_ns, sampled_user_ns, was_disturbed })
    }

    fn keep(&self, recording: &Recording) {
        let known = &recording.thread.reading;
        known.at.set(self.at);
        known.cpu_ns.set(self.cpu_ns);
        known.sampled_ns.set(self.sampled_ns);
        known.sampled_user_ns.set(self.sampled_user_ns);
        recording.thread.skipped.set(0);
    }
}

/// The thread's time counts from here.
pub fn start(recording: &Recording) {
    recording.thread.reading.sampled_ns.set(u64::MAX);
    Sample::take(recording, false).inspect(|sample| sample.keep(recording));
    await_next_interrupt(recording, ticks());
    leave_out(recording, ticks().wrapping_sub(recording.thread.last.get()));
}

/// Gives the time up to `now` to the current call.
#[inline]
pub fn charge(recording: &Recording, now: u64) {
    let (thread, header, node) = (recording.thread, recording.header(), recording.current());
    // It is negative after a signal handler's probes, or on a core whose ticks lag.
    let Ok(mut interval) = u64::try_from(now.wrapping_sub(thread.last.get()) as i64) else { return };
    thread.last.add(interval);
    if interval >= in_ticks(header, SHORT_NS) {
        if interval >= in_ticks(header, LONG_NS) || thread.eager.get() > 0 || now >= thread.awaited.get() {
            interval = read(recording, node, interval, false);
        } else if interval > thread.skipped.get() {
            thread.skipped_node.set(tree::address(node));
            thread.skipped.set(interval);
        }
    }
    // Last, or the monitor might take a sleep for work.
    node.own.add(interval);
}

/// Leaves the slow path's own time out of every call, unless it is so long that the thread lost its core.
#[inline]
pub fn skip(recording: &Recording) {
    let took = ticks().wrapping_sub(recording.thread.last.get());
    if took < in_ticks(recording.header(), LATENESS_NS) {
        leave_out(recording, took);
    }
}

pub fn leave_out(recording: &Recording, time: u64) {
    recording.thread.last.add(time);
    recording.thread.skew.add(time);
}

/// Returns the interval, with any wait that the reading brought on.
#[inline(never)]
pub fn read(recording: &Recording, node: &Node, mut interval: u64, is_hurried: bool) -> u64 {
    let (thread, header) = (recording.thread, recording.header());
    let Some(first) = Sample::take(recording, is_hurried) else { return interval };
    let was_disturbed = first.was_disturbed;
    let sample = was_disturbed.then(|| Sample::take(recording, is_hurried)).flatten().unwrap_or(first);
    let known = &thread.reading;
    // A signal handler has read since.
    let Some(wall) = sample.at.checked_sub(known.at.get()) else { return interval };
    // A `vfork` child has clocks of its own, and its parent has been waiting for it.
    let is_possible =
        |&cpu_ns: &u64| in_ticks(header, cpu_ns.saturating_sub(LATENESS_NS)) <= wall + wall / 16;
    let Some(cpu_ns) = sample.cpu_ns.checked_sub(known.cpu_ns.get()).filter(is_possible) else {
        node.off_core.add(interval);
        sample.keep(recording);
        return interval;
    };
    // The scheduler likes to step in at a system call. The function has used up the turn, so it waits.
    let delay = sample.at.saturating_sub(thread.last.get());
    if delay >= in_ticks(header, LONG_NS) {
        thread.last.add(delay);
        interval += delay;
    }
    thread.eager.set(thread.eager.get().saturating_sub(1));
    let absence = wall.saturating_sub(in_ticks(header, cpu_ns));
    if absence > in_ticks(header, LEAST_ABSENCE_NS) + wall / RATE_ERROR {
        charge_absence(recording, node, interval, absence);
    }

    let sampled_ns = sample.sampled_ns.saturating_sub(known.sampled_ns.get());
    let user_ns = sample.sampled_user_ns.saturating_sub(known.sampled_user_ns.get()).min(sampled_ns);
    let lateness = sample.at.checked_sub(thread.awaited.get());
    let is_overdue = lateness.is_some_and(|lateness| lateness > in_ticks(header, LATENESS_NS));
    // An interrupt that fell in the reading found the thread in the kernel on Vesper's account.
    let is_ours =
        was_disturbed && lateness.is_some() && !is_overdue && interval < header.interrupt_period.get();
    if !is_ours {
        node.sampled_user_ns.add(user_ns);
        node.sampled_kernel_ns.add(sampled_ns - user_ns);
    }
    if sampled_ns > 0 || is_overdue {
        await_next_interrupt(recording, sample.at);
    }
    sample.keep(recording);
    interval
}

/// Quick switches can hide in intervals that had no reading. Once one is seen, every interval gets one.
fn charge_absence(recording: &Recording, node: &Node, interval: u64, absence: u64) {
    let thread = recording.thread;
    let long = in_ticks(recording.header(), LONG_NS);
    let skipped = thread.skipped.get();
    let own = if absence <= skipped && skipped > interval / 16 { 0 } else { absence.min(interval) };
    node.off_core.add(own);
    if let Some(skipped_node) = tree::node_at(&thread.skipped_node).filter(|_| skipped > 0) {
        skipped_node.off_core.add(absence - own);
    }
    if interval < long || skipped > 0 && own < absence {
        thread.eager.set(EAGER_READINGS);
    }
}

fn await_next_interrupt(recording: &Recording, now: u64) {
    let header = recording.header();
    let period = header.interrupt_period.get().max(1) as i64;
    let since = (now.wrapping_sub(header.interrupt_at.get()) as i64).rem_euclid(period);
    recording.thread.awaited.set(now.wrapping_add((period - since) as u64));
}
