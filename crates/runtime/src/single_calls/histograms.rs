//! A thread's place has one histogram for each function, which all the function's nodes lead to.

use core::iter::successors;

use vesper_protocol::annex::{Annex, Histogram};
use vesper_protocol::area::Node;

use crate::thread::Recording;

/// Its index. `None` when it is new and there is no room.
///
/// A race may lose a link, so that a second is made. The monitor adds them up.
pub fn find(recording: &Recording, Annex { index, histograms, .. }: Annex, key: u64) -> Option<u64> {
    let owner = recording.index() << 32 | key;
    let chain = &index.chains[key.wrapping_add(recording.index() * 7919) as usize % index.chains.len()];
    let linked = |at: u64| Some((at, histograms.get(at as usize).filter(|_| at != 0)?));
    let mut known = successors(linked(chain.get()), |(_, histogram)| linked(histogram.next.get()));
    known.find(|(_, histogram)| histogram.owner.get() == owner).map(|(at, _)| at).or_else(|| {
        let (at, histogram) = linked(Histogram::SPARE as u64 + index.histograms_used.increment())?;
        histogram.owner.set(owner);
        histogram.next.set(chain.get());
        chain.set(at);
        Some(at)
    })
}

#[inline]
pub fn count(recording: &Recording, node: &Node, length: i64) {
    // SAFETY: a node is timed only in an area with histograms, and has the index of one.
    let histogram =
        unsafe { &*(recording.thread.histograms.get() as *const Histogram).add(node.histogram()) };
    histogram.count(length.max(0) as u64);
}
