use prost::Message;

use crate::Slice;

/// A moment in the run that the user, a target or the monitor noted.
#[derive(Clone, PartialEq, Message)]
pub struct Mark {
    /// `None` for an automatic mark. Several marks may have one id.
    #[prost(uint32, optional, tag = "1")]
    pub id: Option<u32>,
    #[prost(string, tag = "2")]
    pub text: String,
    #[prost(uint64, tag = "3")]
    pub time_ns: u64,
    /// The slices that were recorded up to this mark hold nothing that came after it.
    #[prost(bool, tag = "4")]
    pub cuts: bool,
    /// The pid that made it; `None` for a command's mark or an automatic one.
    #[prost(uint32, optional, tag = "5")]
    pub process: Option<u32>,
    #[prost(message, optional, tag = "6")]
    pub usage: Option<Usage>,
}

/// What all the targets together have used since the run began. `None` where it could not be read.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Usage {
    #[prost(uint64, optional, tag = "1")]
    pub cpu_ns: Option<u64>,
    /// At this moment, unlike the others.
    #[prost(uint64, optional, tag = "2")]
    pub resident_bytes: Option<u64>,
    #[prost(uint64, optional, tag = "3")]
    pub context_switches: Option<u64>,
    #[prost(uint64, optional, tag = "4")]
    pub read_bytes: Option<u64>,
    #[prost(uint64, optional, tag = "5")]
    pub written_bytes: Option<u64>,
}

/// Shortens slices at marks, without visiting those that an earlier cut has left behind.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Cutter {
    latest_ns: u64,
    /// The number of leading slices that end by `latest_ns`.
    settled: usize,
}

impl Cutter {
    /// Ends each slice at the first of the new marks that cuts it.
    pub(crate) fn cut(&mut self, slices: &mut [Slice], new_marks: &[Mark]) {
        let mut cuts: Vec<u64> = new_marks.iter().filter(|mark| mark.cuts).map(|mark| mark.time_ns).collect();
        cuts.sort_unstable();
        if let (Some(&first), Some(&last)) = (cuts.first(), cuts.last()) {
            let skipped = if first < self.latest_ns { 0 } else { self.settled };
            for slice in slices.iter_mut().skip(skipped) {
                if let Some(cut) = cuts.get(cuts.partition_point(|&cut| cut <= slice.start_ns)) {
                    slice.length_ns = slice.length_ns.min(cut - slice.start_ns);
                }
            }
            self.latest_ns = self.latest_ns.max(last);
        }
        let unsettled = slices.iter().skip(self.settled);
        self.settled += unsettled.take_while(|slice| slice.end_ns() <= self.latest_ns).count();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn slice(start_ns: u64, length_ns: u64) -> Slice {
        Slice { start_ns, length_ns, ..Slice::default() }
    }

    fn mark(time_ns: u64, cuts: bool) -> Mark {
        Mark { time_ns, cuts, ..Mark::default() }
    }

    #[test]
    fn a_cut_leaves_nothing_for_the_next_one_to_visit() {
        let (mut cutter, mut slices) = (Cutter::default(), Vec::new());
        for start_ns in (0..1000).map(|cut| cut * 1000) {
            slices.extend((0..100).map(|i| slice(start_ns + i * 10, 10)));
            cutter.cut(&mut slices, &[mark(start_ns + 995, true)]);
            assert_eq!((cutter.settled, slices[slices.len() - 1].length_ns), (slices.len(), 5));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn cutting_is_as_if_every_mark_visited_every_earlier_slice(
            updates in prop::collection::vec((
                prop::collection::vec((0..60u64, 0..20u64), 0..4),
                prop::collection::vec((0..80u64, any::<bool>()), 0..3),
            ), 0..10)
        ) {
            let (mut cutter, mut slices, mut expected) = (Cutter::default(), Vec::new(), Vec::new());
            for (new, marks) in updates {
                slices.extend(new.iter().map(|&(start, length)| slice(start, length)));
                expected.extend(new.iter().map(|&(start, length)| slice(start, length)));
                let marks: Vec<Mark> = marks.into_iter().map(|(time, cuts)| mark(time, cuts)).collect();
                cutter.cut(&mut slices, &marks);
                for time in marks.iter().filter(|mark| mark.cuts).map(|mark| mark.time_ns) {
                    for slice in expected.iter_mut().filter(|s| s.start_ns < time && time < s.end_ns()) {
                        slice.length_ns = time - slice.start_ns;
                    }
                }
                prop_assert_eq!(&slices, &expected);
            }
        }
    }
}
