//! What a timed process records of single calls. It follows the nodes of its [`area`](crate::area): an [`Index`], then
//! as many of [`Histogram`], [`Shadow`], [`Keeper`] and [`Passage`] as its [`Shape`] says.

use core::ops::Range;
use core::sync::atomic::AtomicU64;

use crate::word::Word;

/// Of the functions that `--slowest` names, in one process.
pub const MOST_WATCHED: usize = 32;
/// Two more than a profile keeps, since a call may be passed over while a place is busy.
pub const SLOWEST_PLACES: usize = 12;
pub const SAMPLE_PLACES: usize = 15;
/// Of the call paths in one kept call.
pub const MOST_ROWS: usize = 4096;

const CHAINS: usize = 1 << 14;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub histograms: usize,
    pub shadows: usize,
    pub keepers: usize,
    pub passages: usize,
}

impl Shape {
    /// In bytes. With no histograms there is no annex.
    pub fn size(self) -> usize {
        usize::from(self.histograms > 0) * size_of::<Index>()
            + self.histograms * size_of::<Histogram>()
            + self.shadows * size_of::<Shadow>()
            + self.keepers * size_of::<Keeper>()
            + self.passages * size_of::<Passage>()
    }
}

#[repr(C)]
pub struct SharedShape {
    histograms: Word,
    shadows: Word,
    keepers: Word,
    passages: Word,
}

impl SharedShape {
    pub fn get(&self) -> Shape {
        let [histograms, shadows, keepers, passages] = self.words().map(|word| word.get() as usize);
        Shape { histograms, shadows, keepers, passages }
    }

    pub fn set(&self, Shape { histograms, shadows, keepers, passages }: Shape) {
        let values = [histograms, shadows, keepers, passages];
        self.words().into_iter().zip(values).for_each(|(word, value)| word.set(value as u64));
    }

    pub fn has_ring(&self) -> bool {
        self.passages.get() != 0
    }

    fn words(&self) -> [&Word; 4] {
        [&self.histograms, &self.shadows, &self.keepers, &self.passages]
    }
}

#[repr(C, align(4096))]
pub struct Index {
    /// From the monitor: the key that each keeper is for, or zero.
    pub watched: [Word; MOST_WATCHED],
    /// Past the spare ones. It goes on past the capacity.
    pub histograms_used: Word,
    /// Calls of watched functions that were not seen from start to end in one stretch.
    pub broken_calls: Word,
    /// How many passages have been begun in all.
    pub passages_begun: Word,
    /// The first histogram of each chain.
    pub chains: [Word; CHAINS],
}

/// How many of a function's timed calls, in one thread's place, had each length.
///
/// It is an array of 32-bit counts, which may wrap. Those that no bucket uses hold the rest.
#[repr(C, align(2048))]
pub struct Histogram {
    /// It is counted while `latest` is zero.
    nothing: Word,
    /// The index of a count that the assembly has yet to raise, for the last call that it closed.
    pub latest: Word,
    /// The place's index, above the function's key.
    pub owner: Word,
    pub next: Word,
    unused: [Word; 4],
    pairs: [Word; Histogram::BUCKETS / 2],
}

impl Histogram {
    /// The first ones take the calls of nodes that have none, and are never read.
    pub const SPARE: usize = 2;
    /// A length is counted in units of 8 ticks, and each doubling of it has 16 buckets.
    pub const UNIT_BITS: u32 = 3;
    pub const STEP_BITS: u32 = 4;
    pub const STEPS: usize = 1 << Histogram::STEP_BITS;
    pub const BUCKETS: usize = 31 * Histogram::STEPS;

    /// `probes.s` does the same.
    pub fn bucket(ticks: u64) -> usize {
        let units = (ticks >> Histogram::UNIT_BITS) + Histogram::STEPS as u64;
        let shift = units.ilog2() - Histogram::STEP_BITS;
        let bucket = (shift << Histogram::STEP_BITS) as usize + (units >> shift) as usize - Histogram::STEPS;
        bucket.min(Histogram::BUCKETS - 1)
    }

    /// In ticks. `None` for the last bucket, which has no end.
    pub fn lengths(bucket: usize) -> Option<Range<u64>> {
        let steps = Histogram::STEPS;
        let start = |bucket: usize| {
            ((((steps + bucket % steps) << (bucket / steps)) - steps) as u64) << Histogram::UNIT_BITS
        };
        (bucket + 1 < Histogram::BUCKETS).then(|| start(bucket)..start(bucket + 1))
    }

    pub fn count(&self, ticks: u64) {
        let bucket = Histogram::bucket(ticks);
        if let Some(pair) = self.pairs.get(bucket / 2) {
            pair.add(1 << (bucket % 2 * 32));
        }
    }

    /// By bucket. One may be short of a call that an earlier reading had.
    pub fn counts(&self) -> [u32; Histogram::BUCKETS] {
        let mut counts: [u32; Histogram::BUCKETS] =
            core::array::from_fn(|bucket| (self.pairs[bucket / 2].get() >> (bucket % 2 * 32)) as u32);
        let latest = (self.latest.get() as usize).wrapping_sub(Histogram::STEPS);
        if let Some(count) = counts.get_mut(latest) {
            *count = count.wrapping_add(1);
        }
        counts
    }
}

/// More of the node with the same index.
#[repr(C, align(64))]
pub struct Shadow {
    /// In the tree of a watched call: the node's sums when that last ended.
    pub calls: Word,
    pub own: Word,
    pub off_core: Word,
    /// The addresses of nodes. Only watched ones, and those beneath them, are on these lists.
    pub first_child: Word,
    pub next: Word,
    /// When the open call began or was taken up, or zero.
    pub began: Word,
    pub was_taken_up: Word,
}

/// Calls of one watched function: the slowest, and then a random sample. The monitor empties it at each look.
#[repr(C, align(256))]
pub struct Keeper {
    /// Of each place: zero if it is empty, [`Keeper::BUSY`], or else the call's length or the lot that it drew.
    pub ranks: [Word; SLOWEST_PLACES + SAMPLE_PLACES],
    pub places: [KeptCall; SLOWEST_PLACES + SAMPLE_PLACES],
}

impl Keeper {
    pub const BUSY: u64 = u64::MAX;
}

#[repr(C)]
pub struct KeptCall {
    pub tid: Word,
    pub began: Word,
    /// As [`Node::max`](crate::area::Node::max) has it.
    pub length: Word,
    pub rows_used: Word,
    /// Some paths found no room, and their figures have gone to their callers.
    pub is_abridged: Word,
    /// Depth first.
    pub rows: [KeptRow; MOST_ROWS],
}

/// What a node gained in one call.
#[repr(C)]
pub struct KeptRow {
    /// The parent's row, above the node's index.
    pub place: Word,
    pub calls: Word,
    pub own: Word,
    pub off_core: Word,
}

/// One timed call in the ring, or one stretch of a call that was not seen whole.
#[repr(C)]
pub struct Passage {
    /// One more than the passages before it. Zero while it is being written.
    pub number: Word,
    /// The thread's id, above the node's index.
    pub owner: Word,
    pub began: Word,
    pub ended: Word,
    /// As [`Node::max`](crate::area::Node::max) has it, or [`Passage::BROKEN`].
    pub length: Word,
}

impl Passage {
    pub const BROKEN: u64 = i64::MIN as u64;
}

const _: () = assert!(size_of::<Histogram>() == 4 * (Histogram::STEPS + Histogram::BUCKETS));

#[derive(Clone, Copy)]
pub struct Annex<'a> {
    pub index: &'a Index,
    pub histograms: &'a [Histogram],
    pub keepers: &'a [Keeper],
    pub shadows: &'a [Shadow],
    pub ring: &'a [Passage],
}

impl<'a> Annex<'a> {
    /// `None` unless the memory is aligned to a page, and has that shape's size.
    #[inline]
    pub fn new(memory: &'a [AtomicU64], shape: Shape) -> Option<Annex<'a>> {
        use core::slice::from_raw_parts;
        let index = memory.as_ptr().cast::<Index>();
        (shape.histograms > 0 && index.is_aligned() && size_of_val(memory) >= shape.size()).then_some(())?;
        // SAFETY: all lie within `memory`, in the order of falling alignment, and hold only atomic words and padding.
        unsafe {
            let histograms = from_raw_parts(index.add(1).cast::<Histogram>(), shape.histograms);
            let keepers = from_raw_parts(histograms.as_ptr_range().end.cast::<Keeper>(), shape.keepers);
            let shadows = from_raw_parts(keepers.as_ptr_range().end.cast::<Shadow>(), shape.shadows);
            let ring = from_raw_parts(shadows.as_ptr_range().end.cast::<Passage>(), shape.passages);
            Some(Annex { index: &*index, histograms, keepers, shadows, ring })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_buckets_meet_and_none_is_wider_than_a_sixteenth() {
        let mut reached = 0;
        for bucket in 0..Histogram::BUCKETS - 1 {
            let Range { start, end } = Histogram::lengths(bucket).unwrap();
            assert_eq!(
                (start, Histogram::bucket(start), Histogram::bucket(end - 1)),
                (reached, bucket, bucket)
            );
            assert!(end - start <= 8 + start / 16);
            reached = end;
        }
        assert!(reached > 1 << 37 && Histogram::lengths(Histogram::bucket(u64::MAX)).is_none());
    }
}
