//! What an instrumented run knows of single calls.

use std::cmp::Reverse;
use std::collections::HashMap;

use prost::Message;

use crate::{Profile, Update};

/// The stretches between marks that keep calls of their own. Later ones share the last one's places.
const MOST_STRETCHES: usize = 32;
/// Far below an overflow, so that a few such sums can be added.
const HIGHEST_SUM: u64 = 1 << 60;

#[derive(Clone, PartialEq, Message)]
pub struct SingleCalls {
    /// A profile has one for each thread and location, in that order.
    #[prost(message, repeated, tag = "1")]
    pub lengths: Vec<CallLengths>,
    /// Of the functions that `--slowest` names.
    #[prost(message, repeated, tag = "2")]
    pub kept: Vec<KeptCall>,
    /// The timeline, roughly in the order in which the calls ended.
    #[prost(message, repeated, tag = "3")]
    pub spans: Vec<CallSpan>,
    /// Timed calls that found no room in it.
    #[prost(uint64, tag = "4")]
    pub dropped_spans: u64,
    /// None of those ended later.
    #[prost(uint64, tag = "5")]
    pub spans_whole_from_ns: u64,
}

/// How many of a function's timed calls in one thread had each length. Like [`Extremes`](crate::Extremes), they still
/// hold the cost of the probes of untimed callees.
#[derive(Clone, PartialEq, Message)]
pub struct CallLengths {
    #[prost(uint32, tag = "1")]
    pub thread: u32,
    #[prost(uint32, tag = "2")]
    pub location: u32,
    /// Rising. Each stands for the calls within [`CallLengths::ERROR`] of it, or is [`CallLengths::TOO_LONG`].
    #[prost(uint64, repeated, tag = "3")]
    pub lengths_ns: Vec<u64>,
    #[prost(uint64, repeated, tag = "4")]
    pub counts: Vec<u64>,
}

impl CallLengths {
    pub const ERROR: f64 = 0.04;
    pub const TOO_LONG: u64 = u64::MAX;

    pub fn pairs(&self) -> impl Iterator<Item = (u64, u64)> {
        self.lengths_ns.iter().copied().zip(self.counts.iter().copied())
    }

    /// Takes in lengths with their counts, in any order.
    pub fn add(&mut self, more: impl IntoIterator<Item = (u64, u64)>) {
        let mut pairs: Vec<(u64, u64)> = self.pairs().chain(more).collect();
        pairs.sort();
        let alike = pairs.chunk_by(|one, next| one.0 == next.0);
        (self.lengths_ns, self.counts) =
            alike.map(|alike| (alike[0].0, alike.iter().fold(0, |sum, it| it.1.saturating_add(sum)))).unzip();
    }
}

/// One call, with its own call tree.
#[derive(Clone, PartialEq, Message)]
pub struct KeptCall {
    #[prost(uint32, tag = "1")]
    pub thread: u32,
    #[prost(uint64, tag = "2")]
    pub start_ns: u64,
    #[prost(uint64, tag = "3")]
    pub elapsed_ns: u64,
    /// A random number, if it is in the sample and not among the slowest. The highest lots are a fair sample of any
    /// number of threads, processes and stretches.
    #[prost(uint64, optional, tag = "4")]
    pub lot: Option<u64>,
    /// Some paths found no room. Their time is their callers', and their calls are missing.
    #[prost(bool, tag = "5")]
    pub is_abridged: bool,
    /// Its own path first, and each caller before its callees.
    #[prost(message, repeated, tag = "6")]
    pub rows: Vec<KeptRow>,
}

impl KeptCall {
    /// How many of each kind a function keeps, in each stretch between marks.
    pub const SLOWEST: usize = 10;
    pub const SAMPLED: usize = 15;

    pub fn rank(&self) -> u64 {
        self.lot.unwrap_or(self.elapsed_ns)
    }
}

/// A path's exclusive figures within one call.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct KeptRow {
    #[prost(uint32, tag = "1")]
    pub path: u32,
    #[prost(uint64, tag = "2")]
    pub calls: u64,
    #[prost(uint64, tag = "3")]
    pub elapsed_ns: u64,
    #[prost(uint64, tag = "4")]
    pub application_ns: u64,
    #[prost(uint64, tag = "5")]
    pub off_core_ns: u64,
    /// Its time is in the row of its nearest timed caller.
    #[prost(bool, tag = "6")]
    pub is_untimed: bool,
}

/// One call in the timeline.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct CallSpan {
    #[prost(uint32, tag = "1")]
    pub thread: u32,
    #[prost(uint32, tag = "2")]
    pub path: u32,
    #[prost(uint64, tag = "3")]
    pub start_ns: u64,
    /// On the wall clock, and so with the probes' cost.
    #[prost(uint64, tag = "4")]
    pub length_ns: u64,
    /// Without it. `None` for a stretch of a call that was not seen whole.
    #[prost(uint64, optional, tag = "5")]
    pub elapsed_ns: Option<u64>,
}

impl CallSpan {
    pub fn end_ns(&self) -> u64 {
        self.start_ns.saturating_add(self.length_ns)
    }
}

impl SingleCalls {
    /// Whether it is consistent with tables of these lengths.
    pub(crate) fn fit(&self, threads: usize, locations: usize, paths: usize) -> bool {
        let within = |id: u32, length: usize| (id as usize) < length;
        let call_fits = |call: &KeptCall| {
            let mut values = call
                .rows
                .iter()
                .flat_map(|row| [row.calls, row.elapsed_ns, row.application_ns, row.off_core_ns]);
            within(call.thread, threads)
                && !call.rows.is_empty()
                && call.rows.iter().all(|row| within(row.path, paths))
                && values.try_fold(call.elapsed_ns, u64::checked_add).is_some_and(|sum| sum < HIGHEST_SUM)
        };
        let lengths_fit = |of: &CallLengths| {
            within(of.thread, threads)
                && within(of.location, locations)
                && of.lengths_ns.len() == of.counts.len()
        };
        self.lengths.iter().all(lengths_fit)
            && self.kept.iter().all(call_fits)
            && self.spans.iter().all(|span| within(span.thread, threads) && within(span.path, paths))
    }

    /// Makes its times count from a later start.
    pub(crate) fn shift(&mut self, start_ns: u64) {
        let kept = self.kept.iter_mut().map(|call| &mut call.start_ns);
        kept.chain([&mut self.spans_whole_from_ns]).for_each(|ns| *ns = ns.saturating_sub(start_ns));
        for span in &mut self.spans {
            span.elapsed_ns = span.elapsed_ns.filter(|_| span.start_ns >= start_ns);
            span.length_ns = span.length_ns.saturating_sub(start_ns.saturating_sub(span.start_ns));
            span.start_ns = span.start_ns.saturating_sub(start_ns);
        }
    }

    pub(crate) fn threads_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        let kept = self.kept.iter_mut().map(|call| &mut call.thread);
        let spans = self.spans.iter_mut().map(|span| &mut span.thread);
        self.lengths.iter_mut().map(|of| &mut of.thread).chain(kept).chain(spans)
    }

    pub(crate) fn paths_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        let kept = self.kept.iter_mut().flat_map(|call| &mut call.rows).map(|row| &mut row.path);
        kept.chain(self.spans.iter_mut().map(|span| &mut span.path))
    }
}

impl Profile {
    /// The marks and the paths of the same update have been added.
    pub(crate) fn add_single_calls(&mut self, new: SingleCalls) {
        let all = &mut self.single_calls;
        all.spans.extend(new.spans);
        all.dropped_spans = all.dropped_spans.saturating_add(new.dropped_spans);
        all.spans_whole_from_ns = all.spans_whole_from_ns.max(new.spans_whole_from_ns);
        if !new.lengths.is_empty() {
            all.lengths.extend(new.lengths);
            all.lengths.sort_by_key(|of| (of.thread, of.location));
            all.lengths.dedup_by(|more, known| {
                (more.thread, more.location) == (known.thread, known.location) && {
                    known.add(more.pairs());
                    true
                }
            });
        }
        if !new.kept.is_empty() {
            all.kept.extend(new.kept);
            let mut stays = self.which_stay(&Update::default()).into_iter();
            self.single_calls.kept.retain(|_| stays.next() == Some(true));
        }
    }

    /// Takes out of an update the calls that the profile would not keep, so that the file does not grow by them.
    pub fn drop_outranked(&self, update: &mut Update) {
        if !update.single_calls.kept.is_empty() {
            let mut stays = self.which_stay(update).into_iter().skip(self.single_calls.kept.len());
            update.single_calls.kept.retain(|_| stays.next() == Some(true));
        }
    }

    /// For each kept call of the profile, and then of the update.
    fn which_stay(&self, update: &Update) -> Vec<bool> {
        let marks = self.marks.iter().chain(&update.marks);
        let mut cuts: Vec<u64> = marks.filter(|mark| mark.cuts).map(|mark| mark.time_ns).collect();
        cuts.sort_unstable();
        let location = |call: &KeptCall| {
            let path = call.rows.first()?.path as usize;
            Some(self.paths.get(path).or_else(|| update.paths.get(path - self.paths.len()))?.location)
        };
        let mut calls: Vec<_> =
            self.single_calls.kept.iter().chain(&update.single_calls.kept).enumerate().collect();
        calls.sort_by_key(|(_, call)| Reverse(call.rank()));
        let (mut stays, mut taken) = (vec![false; calls.len()], HashMap::new());
        for (index, call) in calls {
            let stretch = cuts.partition_point(|&cut| cut <= call.start_ns).min(MOST_STRETCHES - 1);
            let taken = taken.entry((location(call), stretch, call.lot.is_some())).or_insert(0);
            *taken += 1;
            stays[index] = *taken <= if call.lot.is_some() { KeptCall::SAMPLED } else { KeptCall::SLOWEST };
        }
        stays
    }
}
