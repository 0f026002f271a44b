//! A process's histograms. Their counts only grow, and the ledger gets what each has gained.

use rustc_hash::FxHashMap;
use vesper_profile::CallLengths;
use vesper_protocol::annex::{Annex, Histogram};
use vesper_protocol::area::Area;

use crate::harvest::Books;
use crate::harvest::threads::Threads;
use crate::harvest::times::duration_ns;
use crate::modules::Function;

/// A length keeps this many bits, so that a bucket has few values while the rate of the ticks is being refined.
const LENGTH_BITS: u32 = 8;

struct Known {
    place: u32,
    function: Function,
    has_changed: bool,
    /// The buckets that have any count, rising.
    counts: Vec<(u16, u32)>,
}

#[derive(Default)]
pub struct Lengths {
    known: FxHashMap<u32, Known>,
    pub is_damaged: bool,
}

impl Lengths {
    /// A node that leads to the histogram has had calls.
    pub fn note_change(&mut self, histogram: usize, place: u32, function: Function) {
        if histogram >= Histogram::SPARE {
            let new = || Known { place, function, has_changed: true, counts: Vec::new() };
            self.known.entry(histogram as u32).or_insert_with(new).has_changed = true;
        }
    }

    /// A call is counted after its node has changed, so all of a thread's are read once more when it is gone.
    pub fn deliver(&mut self, area: Area, annex: Annex, books: &mut Books, threads: &Threads, is_last: bool) {
        for (&index, known) in &mut self.known {
            if !known.has_changed && !is_last && !threads.is_gone(known.place) {
                continue;
            }
            let Some((histogram, thread)) =
                annex.histograms.get(index as usize).zip(threads.record(known.place))
            else {
                continue;
            };
            if histogram.owner.get() >> 32 != u64::from(known.place) || histogram.owner.get() == 0 {
                self.is_damaged = true;
                continue;
            }
            let mut gained = Vec::new();
            for (bucket, count) in (0..).zip(histogram.counts()).filter(|it| it.1 != 0) {
                let at = known.counts.binary_search_by_key(&bucket, |it| it.0).unwrap_or_else(|at| {
                    known.counts.insert(at, (bucket, 0));
                    at
                });
                if let gain @ 1.. = count.wrapping_sub(known.counts[at].1) as i32 {
                    let middle =
                        Histogram::lengths(bucket.into()).map(|ticks| ticks.start.midpoint(ticks.end));
                    let ns = middle.map(|ticks| rounded(duration_ns(ticks, area.header, &books.ticks)));
                    gained.push((ns.unwrap_or(CallLengths::TOO_LONG), gain as u64));
                    known.counts[at].1 = count;
                }
            }
            if !gained.is_empty() {
                Lengths::add(books, thread, known.function, gained);
            }
            known.has_changed = false;
        }
    }

    pub fn add(
        books: &mut Books,
        thread: u32,
        function: Function,
        pairs: impl IntoIterator<Item = (u64, u64)>,
    ) {
        let mut lengths =
            CallLengths { thread, location: books.ledger.location(function), ..CallLengths::default() };
        lengths.add(pairs);
        books.ledger.single_calls().lengths.push(lengths);
    }
}

fn rounded(ns: u64) -> u64 {
    let unit = 1 << (u64::BITS - ns.leading_zeros()).saturating_sub(LENGTH_BITS);
    (ns + unit / 2) / unit * unit
}
