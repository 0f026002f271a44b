//! Reading a process's annex: the lengths of calls, the slowest with their trees, and the timeline.

mod kept;
mod lengths;
mod passages;

use vesper_protocol::annex::{Annex, Histogram};
use vesper_protocol::area::Area;

use self::kept::RawCall;
pub use self::lengths::Lengths;
use self::passages::{Passages, RingReader};
use super::Books;
use super::nodes::Nodes;
use super::threads::{OpenInterval, Threads};

#[derive(Default)]
pub struct SingleCalls {
    /// It may have more than the annex has room for.
    watched: Vec<u64>,
    unwatched: u64,
    open_at_end: u64,
    ring: RingReader,
}

/// What the annex held, before its nodes and threads are known.
pub struct Taken {
    kept: Vec<RawCall>,
    passages: Passages,
}

pub struct Process<'a> {
    pub area: Area<'a>,
    pub annex: Annex<'a>,
    pub nodes: &'a Nodes,
    pub threads: &'a Threads,
}

impl SingleCalls {
    pub fn watch(&mut self, annex: Annex, keys: Vec<u64>) {
        for key in keys {
            if !self.watched.contains(&key) {
                match annex.index.watched[..annex.keepers.len()].get(self.watched.len()) {
                    Some(word) => word.set(key),
                    None => self.unwatched += 1,
                }
                self.watched.push(key);
            }
        }
    }

    pub fn unwatched(&self) -> u64 {
        self.unwatched
    }

    pub fn broken_calls(&self, annex: Option<Annex>) -> u64 {
        annex
            .filter(|_| !self.watched.is_empty())
            .map_or(0, |it| it.index.broken_calls.get().saturating_add(self.open_at_end))
    }

    pub fn take(&mut self, annex: Annex, is_last: bool) -> Taken {
        let keepers = annex.keepers.iter().take(self.watched.len());
        Taken {
            kept: keepers.flat_map(RawCall::take_all).collect(),
            passages: self.ring.take(annex, is_last),
        }
    }

    pub fn deliver(&mut self, process: &Process, books: &mut Books, taken: Taken, open: &[OpenInterval]) {
        for call in taken.kept {
            let call = call.describe(process, books);
            books.ledger.single_calls().kept.extend(call);
        }
        taken.passages.deliver(process, books);
        for interval in open.iter().filter(|_| !process.annex.shadows.is_empty()) {
            let Some(end) = interval.ends_calls_at else { continue };
            let mut index = interval.node;
            while let Some((.., parent)) = process.nodes.call(index) {
                self.open_at_end += u64::from(process.area.nodes[index].is_watched());
                passages::close(process, books, index, end);
                index = parent;
            }
        }
    }
}

pub fn lacks_histograms(annex: Annex) -> bool {
    annex.index.histograms_used.get() > (annex.histograms.len() - Histogram::SPARE) as u64
}
