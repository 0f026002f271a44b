//! From a process's ring to the timeline.

use vesper_kernel::Pid;
use vesper_profile::CallSpan;
use vesper_protocol::annex::{Annex, Passage};

use super::Process;
use crate::harvest::Books;
use crate::harvest::times::duration_ns;

#[derive(Default)]
pub struct RingReader {
    read: u64,
}

pub struct Passages {
    all: Vec<RawPassage>,
    /// Written over before they could be read. They are older than the passage with that index.
    lost: (u64, usize),
}

#[derive(Clone, Copy)]
struct RawPassage {
    owner: u64,
    began: u64,
    ended: u64,
    length: u64,
}

impl RingReader {
    pub fn take(&mut self, Annex { index, ring, .. }: Annex, is_last: bool) -> Passages {
        let mut taken = Passages { all: Vec::new(), lost: (0, 0) };
        if ring.is_empty() {
            return taken;
        }
        let begun = index.passages_begun.get();
        let first = self.read.max(begun.saturating_sub(ring.len() as u64));
        (taken.lost.0, self.read) = (first - self.read, first);
        for earlier in first..begun {
            let passage = &ring[earlier as usize % ring.len()];
            let number = passage.number.get();
            let [owner, began, ended, length] =
                [&passage.owner, &passage.began, &passage.ended, &passage.length].map(|word| word.get());
            if [number, passage.number.get()] == [earlier + 1; 2] {
                taken.all.push(RawPassage { owner, began, ended, length });
            } else if is_last || index.passages_begun.get().saturating_sub(earlier) > ring.len() as u64 {
                taken.lost = (taken.lost.0.saturating_add(1), taken.all.len());
            } else {
                // It is still being written.
                break;
            }
            self.read = earlier + 1;
        }
        taken
    }
}

impl Passages {
    pub fn deliver(self, process: &Process, books: &mut Books) {
        if let (lost @ 1.., before) = self.lost {
            let next = self.all.get(before).map_or_else(vesper_protocol::area::ticks, |it| it.ended);
            books.timeline.note_dropped(lost, books.time_ns(next));
        }
        self.all.into_iter().for_each(|passage| passage.deliver(process, books));
    }
}

/// For a call that is open at the `end`, which is on its thread's clock for calls.
pub fn close(process: &Process, books: &mut Books, node: usize, end: u64) {
    let Process { area, annex, .. } = process;
    let began = annex.shadows.get(node).map_or(0, |shadow| shadow.began.get());
    let place = area.threads.get(area.nodes[node].thread.get() as u32 as usize);
    if let Some(place) = place.filter(|_| began != 0 && !annex.ring.is_empty()) {
        let (owner, ended) = (place.tid.get() << 32 | node as u64, end.wrapping_add(place.skew.get()));
        RawPassage { owner, began, ended, length: Passage::BROKEN }.deliver(process, books);
    }
}

impl RawPassage {
    fn deliver(self, Process { area, nodes, threads, .. }: &Process, books: &mut Books) {
        let thread = threads.record_of_tid((self.owner >> 32) as Pid);
        let call = nodes.call(self.owner as u32 as usize).filter(|(_, callee, _)| !callee.is_hidden);
        let Some((thread, (Some(path), ..))) = thread.zip(call) else { return };
        let start_ns = books.time_ns(self.began);
        books.timeline.push(CallSpan {
            thread,
            path,
            start_ns,
            length_ns: books.time_ns(self.ended).saturating_sub(start_ns),
            elapsed_ns: (self.length != Passage::BROKEN)
                .then(|| duration_ns(self.length, area.header, &books.ticks)),
        });
    }
}
