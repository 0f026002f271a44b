//! Which marks are taken, and which of them cut.

use std::time::Duration;

use vesper_profile::Notice;

pub const SHORTEST_AUTO_MARK: Duration = Duration::from_millis(10);
/// Each cut can repeat every call path.
pub const MOST_CUTS: usize = 1_000;
/// Of the users' marks, and again of the automatic ones.
pub const MOST_MARKS: usize = 100_000;

#[derive(Default)]
pub struct Marks {
    taken: usize,
    cuts: usize,
    with_own_time: usize,
    moved: usize,
    refused: usize,
    automatic: usize,
    period_ns: Option<u64>,
    next_automatic_ns: u64,
}

impl Marks {
    pub fn new(period: Option<Duration>) -> Marks {
        let in_ns =
            |period: Duration| period.max(SHORTEST_AUTO_MARK).as_nanos().try_into().unwrap_or(u64::MAX);
        let period_ns = period.map(in_ns);
        Marks { period_ns, next_automatic_ns: period_ns.unwrap_or(u64::MAX), ..Marks::default() }
    }

    /// Whether a user's mark cuts. `None` if it is refused.
    pub fn take(&mut self, has_own_time: bool) -> Option<bool> {
        if self.taken == MOST_MARKS {
            self.refused += 1;
            return None;
        }
        let cuts = !has_own_time && self.cuts < MOST_CUTS;
        self.taken += 1;
        self.cuts += usize::from(cuts);
        self.with_own_time += usize::from(has_own_time);
        Some(cuts)
    }

    /// A mark's own time was outside the run.
    pub fn note_moved(&mut self) {
        self.moved += 1;
    }

    pub fn count(&self) -> usize {
        self.taken
    }

    pub fn are_in_use(&self) -> bool {
        self.taken > 0 || self.period_ns.is_some()
    }

    pub fn next_automatic_ns(&self) -> u64 {
        self.next_automatic_ns
    }

    /// Whether one is due. Those that a busy machine has let pass are not made up for.
    pub fn take_automatic(&mut self, now_ns: u64) -> bool {
        let Some(period_ns) = self.period_ns.filter(|_| now_ns >= self.next_automatic_ns) else {
            return false;
        };
        self.automatic += 1;
        self.next_automatic_ns =
            if self.automatic < MOST_MARKS { (now_ns + 1).next_multiple_of(period_ns) } else { u64::MAX };
        true
    }

    pub fn notices(&self) -> impl Iterator<Item = Notice> {
        let snaps = "so a time filter at one of them snaps to the nearest slice";
        let late = self.taken - self.cuts - self.with_own_time;
        let texts = [
            (
                late,
                format!("Only the first {MOST_CUTS} marks cut the profile. {late} more did not, {snaps}."),
            ),
            (
                self.with_own_time,
                format!(
                    "Marks with a time of their own ({}) do not cut the profile, {snaps}.",
                    self.with_own_time
                ),
            ),
            (
                self.moved,
                format!(
                    "Marks with a time before the run or in the future ({}) were moved to its start or to the moment \
                     of the call. Take the time from CLOCK_MONOTONIC, in nanoseconds.",
                    self.moved
                ),
            ),
            (
                self.refused,
                format!("A profile holds {MOST_MARKS} marks, so {} more were refused.", self.refused),
            ),
            (
                self.automatic / MOST_MARKS,
                format!("Automatic marks ended after {MOST_MARKS}. Give --auto-mark a longer time."),
            ),
        ];
        texts.into_iter().filter(|(count, _)| *count > 0).map(|(_, text)| Notice::warning(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_cut_then_are_only_kept_then_are_refused() {
        let mut marks = Marks::new(None);
        assert_eq!(marks.take(true), Some(false));
        let fates: Vec<_> = (0..MOST_MARKS + 1).map(|_| marks.take(false)).collect();
        let runs: Vec<_> = fates.chunk_by(|a, b| a == b).map(|run| (run[0], run.len())).collect();
        assert_eq!(runs, [(Some(true), MOST_CUTS), (Some(false), MOST_MARKS - MOST_CUTS - 1), (None, 2)]);
        assert_eq!(marks.notices().count(), 3);
    }

    #[test]
    fn automatic_marks_keep_their_beat_after_a_delay() {
        let mut marks = Marks::new(Some(Duration::from_secs(1)));
        let due = [9, 10, 11, 47, 48, 50].map(|tenths| marks.take_automatic(tenths * 100_000_000));
        assert_eq!(due, [false, true, false, true, false, true]);
    }
}
