use std::ops::Range;

const MILLISECOND: u64 = 1_000_000;

/// Divides a run's time into slices: cells of a fixed grid, split where marks cut them.
#[derive(Default)]
pub struct Grid {
    /// In order.
    cuts: Vec<u64>,
}

impl Grid {
    /// No earlier than the last cut.
    pub fn cut(&mut self, time_ns: u64) {
        self.cuts.push(time_ns);
    }

    pub fn slice(&self, time_ns: u64) -> Range<u64> {
        let length = cell_length(time_ns);
        let start = time_ns - time_ns % length;
        let (before, after) = self.cuts.split_at(self.cuts.partition_point(|&cut| cut <= time_ns));
        before.last().map_or(start, |&cut| cut.max(start))
            ..after.first().map_or(start + length, |&cut| cut.min(start + length))
    }
}

/// Cells lengthen as a run goes on, so that a long profile follows its call paths more than its samples.
fn cell_length(time_ns: u64) -> u64 {
    match time_ns / MILLISECOND {
        0..10_000 => 10 * MILLISECOND,
        10_000..100_000 => 100 * MILLISECOND,
        _ => 1000 * MILLISECOND,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn slices_tile_the_run_and_none_straddles_a_cut(
            cuts in prop::collection::btree_set(9_950..10_250u64, 0..20),
            time in 9_950 * MILLISECOND..10_250 * MILLISECOND,
        ) {
            let mut grid = Grid::default();
            cuts.iter().for_each(|cut| grid.cut(cut * MILLISECOND));
            let slice = grid.slice(time);
            prop_assert!(slice.contains(&time));
            prop_assert!(!cuts.iter().any(|cut| (slice.start + 1..slice.end).contains(&(cut * MILLISECOND))));
            prop_assert_eq!(grid.slice(slice.start), slice.clone());
            prop_assert_eq!(grid.slice(slice.end - 1), slice.clone());
            prop_assert_eq!(grid.slice(slice.end).start, slice.end);
        }
    }
}
