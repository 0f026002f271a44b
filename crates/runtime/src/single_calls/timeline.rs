//! The ring of `--timeline`, which all the threads of a process write to.

use vesper_protocol::annex::{Annex, Passage};
use vesper_protocol::area::Node;

use crate::thread::Recording;

pub fn add(
    recording: &Recording,
    Annex { index, ring, .. }: Annex,
    node: &Node,
    began: u64,
    length: Option<i64>,
) {
    if ring.is_empty() {
        return;
    }
    let earlier = index.passages_begun.increment();
    let passage = &ring[earlier as usize % ring.len()];
    passage.number.set(0);
    passage.owner.set(recording.thread.tid.get() << 32 | super::index_of(recording, node));
    passage.began.set(began);
    passage.ended.set(recording.thread.last.get());
    passage.length.set(length.map_or(Passage::BROKEN, |length| length as u64));
    passage.number.set(earlier + 1);
}
