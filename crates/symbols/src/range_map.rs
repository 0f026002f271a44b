use std::ops::Range;

/// Values by address range. Ranges may overlap.
pub(crate) struct RangeMap<T> {
    entries: Vec<(Range<u64>, T)>,
    /// For each entry, the greatest end up to it: where a backward search can stop.
    reach: Vec<u64>,
}

impl<T> RangeMap<T> {
    pub fn new(mut entries: Vec<(Range<u64>, T)>) -> RangeMap<T> {
        entries.sort_by_key(|(range, _)| range.start);
        let reach = entries.iter().scan(0, |reach, (range, _)| {
            *reach = range.end.max(*reach);
            Some(*reach)
        });
        RangeMap { reach: reach.collect(), entries }
    }

    /// The entries that hold the address, from the one that starts last.
    pub fn holding(&self, address: u64) -> impl Iterator<Item = &(Range<u64>, T)> {
        let candidates =
            (0..self.count_up_to(address)).rev().take_while(move |&index| self.reach[index] > address);
        candidates.map(|index| &self.entries[index]).filter(move |(range, _)| range.end > address)
    }

    /// The entries that start at or before the address, in order.
    pub fn up_to(&self, address: u64) -> &[(Range<u64>, T)] {
        &self.entries[..self.count_up_to(address)]
    }

    pub fn entries(&self) -> &[(Range<u64>, T)] {
        &self.entries
    }

    fn count_up_to(&self, address: u64) -> usize {
        self.entries.partition_point(|(range, _)| range.start <= address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_an_outer_range_past_an_inner_one() {
        let map = RangeMap::new(vec![(20..30, "inner"), (10..50, "outer"), (60..70, "last")]);
        let holding = |address| map.holding(address).map(|(_, name)| *name).collect::<Vec<_>>();
        assert_eq!(holding(25), ["inner", "outer"]);
        assert_eq!(holding(30), ["outer"]);
        assert!([9, 50, 70].into_iter().all(|address| holding(address).is_empty()));
    }
}
