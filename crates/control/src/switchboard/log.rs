//! Following the board's log.

use std::ops::Range;

use vesper_kernel::clock;
use vesper_protocol::area::ticks;
use vesper_protocol::board::{Board, Entry, LOG_LENGTH};

/// A writer that has taken this long has been stopped or killed.
const PATIENCE_NS: u64 = 1_000_000_000;

/// The time stamp counter and the monotonic clock, read together.
#[derive(Clone, Copy)]
struct Moment {
    ticks: u64,
    ns: u64,
}

impl Moment {
    /// The closer of two tries, since either may be interrupted.
    fn now() -> Moment {
        let tries = [(); 2].map(|()| {
            let (before, ns, after) = (ticks(), clock::now_ns(), ticks());
            (after.wrapping_sub(before), before.midpoint(after), ns)
        });
        let (_, ticks, ns) = tries[0].min(tries[1]);
        Moment { ticks, ns }
    }
}

pub struct Log {
    read: u64,
    read_at: Moment,
    /// Stamps whose writers had not finished, and since when.
    unwritten: Vec<(u64, u64)>,
}

impl Log {
    pub fn after(stamp: u64) -> Log {
        Log { read: stamp, read_at: Moment::now(), unwritten: Vec::new() }
    }

    /// The last stamp that has been read, and when.
    pub fn position(&self) -> (u64, u64) {
        (self.read, self.read_at.ns)
    }

    /// Whether every change that has been begun has been read.
    pub fn is_current(&self, board: &Board) -> bool {
        self.unwritten.is_empty() && board.stamp.get() == self.read
    }

    /// Gives `each` the new entries, with their stamps and times. Returns the stretch of time whose changes
    /// were overwritten before they could be read.
    pub fn read(&mut self, board: &Board, mut each: impl FnMut(Entry, u64, u64)) -> Option<Range<u64>> {
        let (latest, now) = (board.stamp.get(), Moment::now());
        let (read, then) =
            (std::mem::replace(&mut self.read, latest), std::mem::replace(&mut self.read_at, now));
        let ns_per_tick = (now.ns - then.ns) as f64 / now.ticks.wrapping_sub(then.ticks).max(1) as f64;
        let is_overwritten = |stamp: u64| board.stamp.get().wrapping_sub(stamp) >= LOG_LENGTH;
        let new = (1..=latest.wrapping_sub(read)).map(|count| (read.wrapping_add(count), now.ns));
        let mut unwritten = std::mem::take(&mut self.unwritten);
        unwritten.retain(|&(stamp, since)| now.ns < since + PATIENCE_NS && !is_overwritten(stamp));
        if is_overwritten(read) {
            return Some(then.ns..now.ns);
        }
        for (stamp, since) in unwritten.into_iter().chain(new) {
            match board.entry(stamp) {
                Some(entry) => {
                    let passed = entry.at_ticks.saturating_sub(then.ticks) as f64 * ns_per_tick;
                    each(entry, stamp, then.ns.saturating_add(passed as u64).min(now.ns));
                }
                None if is_overwritten(stamp) => return Some(then.ns..now.ns),
                None => self.unwritten.push((stamp, since)),
            }
        }
        None
    }
}
