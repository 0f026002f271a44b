//! What each switch has been. Samples are read some time after they are taken, and must be judged as of then.

use std::ops::Range;

use rustc_hash::FxHashMap;
use vesper_protocol::board::Key;
use vesper_protocol::switch::{Decision, Switch};

/// For one switch. A program can change one millions of times a second.
const MOST_STATES: usize = 1 << 19;

/// Times are on the monotonic clock.
#[derive(Default)]
pub struct History {
    /// In order of time. A switch is unset before the first.
    states: FxHashMap<Key, Vec<(u64, Switch)>>,
    /// In order. What happened in these is not known, and counts as off.
    gaps: Vec<Range<u64>>,
}

impl History {
    pub fn latest(&self, key: Key) -> Switch {
        self.at(key, u64::MAX)
    }

    pub fn at(&self, key: Key, time: u64) -> Switch {
        let Some(states) = self.states.get(&key) else { return Switch::default() };
        let before = &states[..states.partition_point(|&(since, _)| since <= time)];
        before.last().map(|&(_, switch)| switch).unwrap_or_default()
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.states.keys().copied()
    }

    pub fn change(&mut self, key: Key, time: u64, change: impl FnOnce(Switch) -> Switch) {
        let states = self.states.entry(key).or_default();
        let (since, old) = states.last().copied().unwrap_or_default();
        let new = change(old);
        if new != old {
            states.push((time.max(since), new));
        }
        if states.len() > MOST_STATES {
            states.drain(..MOST_STATES / 2);
            let first = states[0].0;
            self.gaps.retain(|gap| gap.end > first);
            self.gaps.insert(0, 0..first);
        }
    }

    pub fn add_gap(&mut self, gap: Range<u64>) {
        self.gaps.push(gap);
    }

    pub fn forget_before(&mut self, time: u64) {
        self.states.retain(|_, states| {
            states.drain(..states.partition_point(|&(since, _)| since <= time).saturating_sub(1));
            !matches!(states[..], [] | [(_, Switch([0, 0, 0, 0]))])
        });
        self.gaps.retain(|gap| gap.end > time);
    }

    pub fn records(&self, keys: [Key; 3], time: u64) -> bool {
        Decision::of(keys.map(|key| self.at(key, time))).is_recorded()
            && !self.gaps.iter().any(|gap| gap.contains(&time))
    }

    /// Calls `each` with the stretches of the range that were recorded, in order.
    pub fn stretches(&self, keys: [Key; 3], range: Range<u64>, mut each: impl FnMut(Range<u64>)) {
        let mut switches = keys.map(|key| self.at(key, range.start));
        let mut later = keys.map(|key| {
            let states = self.states.get(&key).map_or(&[][..], Vec::as_slice);
            &states[states.partition_point(|&(since, _)| since <= range.start)..]
        });
        let mut from = range.start;
        while from < range.end {
            let next = (0..3).filter_map(|level| Some((later[level].first()?.0, level))).min();
            let to = next.map_or(range.end, |(since, _)| since.min(range.end));
            if Decision::of(switches).is_recorded() {
                self.outside_gaps(from..to, &mut each);
            }
            if let Some((_, level)) = next {
                (switches[level], later[level]) = (later[level][0].1, &later[level][1..]);
            }
            from = to;
        }
    }

    fn outside_gaps(&self, Range { mut start, end }: Range<u64>, each: &mut impl FnMut(Range<u64>)) {
        for gap in self.gaps.iter().chain([&(end..end)]) {
            if start < gap.start.min(end) {
                each(start..gap.start.min(end));
            }
            start = start.max(gap.end);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use vesper_protocol::switch::Change;

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

        #[test]
        fn stretches_hold_just_the_moments_that_are_recorded(
            changes in prop::collection::vec((0..3usize, 0..Change::ALL.len(), 0..4u64), 0..40),
            [start, length, gap, forgotten] in [0..80u64, 0..80u64, 0..80u64, 0..80u64],
        ) {
            let (mut history, keys, mut time) = (History::default(), Key::levels(7, 8), 0);
            for ((level, change, wait), stamp) in changes.into_iter().zip(1..) {
                time += wait;
                history.change(keys[level], time, |switch| switch.after(Change::ALL[change], stamp));
            }
            history.add_gap(gap..gap + 3);
            let expected: Vec<u64> = (start..start + length).filter(|&time| history.records(keys, time)).collect();
            history.forget_before(forgotten.min(start));
            let mut found = Vec::new();
            history.stretches(keys, start..start + length, |stretch| found.extend(stretch));
            prop_assert_eq!(found, expected);
        }
    }
}
