use rustc_hash::FxHashMap;
use vesper_profile::{Class, ClassKind, HeapMetric, HeapSize, Method};
use vesper_protocol::area::Word;
use vesper_protocol::tallies::{
    ALLOCATIONS, BYTES, Cohort, FIRST_SIZE_CLASS, LAST_SIZE_CLASS, MAPPING_CLASS, SHORT_LIVED, Tallies,
};

use super::books::{Books, Values};
use super::tenant::{Tenant, tallies_in};
use crate::damage::{self, WILD};

const MILLISECOND: u64 = 1_000_000;

/// Live bytes by site and slice.
type Held = FxHashMap<(u64, u64), u64>;

#[derive(Default)]
pub struct Watch {
    last_size: Option<HeapSize>,
    /// How many were in use at the last look.
    cohorts: usize,
    /// A mark may begin a new part, which must have a size even if that has not changed.
    is_size_due: bool,
    /// What was live at the last mark, and its time.
    marked: Option<(u64, Held)>,
}

/// The time between looks at the heap's size. It grows, so that a long run does not fill the file.
pub fn size_interval(time_ns: u64) -> u64 {
    (time_ns / 100).clamp(2 * MILLISECOND, 1000 * MILLISECOND)
}

pub fn class(number: u32) -> Class {
    match number {
        MAPPING_CLASS => Class::of_kind(ClassKind::Mapping),
        FIRST_SIZE_CLASS..=LAST_SIZE_CLASS => {
            let least = if number == FIRST_SIZE_CLASS { 0 } else { (1 << (number - 1)) + 1 };
            Class::of_size(least, 1 << number)
        }
        _ => Class::of_kind(ClassKind::Unknown),
    }
}

fn values(figures: &[(HeapMetric, u64)]) -> Values {
    let mut values = Values::default();
    figures.iter().for_each(|&(metric, value)| values[metric as usize] = value);
    values
}

pub fn gained(class: u32, sums: [u64; 4]) -> Values {
    match class {
        MAPPING_CLASS => values(&[(HeapMetric::MappedBytes, sums[BYTES])]),
        _ => values(&[
            (HeapMetric::Bytes, sums[BYTES]),
            (HeapMetric::Allocations, sums[ALLOCATIONS]),
            (HeapMetric::ShortLived, sums[SHORT_LIVED]),
        ]),
    }
}

impl Watch {
    fn cohorts<'a>(&mut self, tallies: &Tallies<'a>, books: &mut Books) -> &'a [Cohort] {
        let (stated, is_blank) = (tallies.header.cohorts_used.get(), |it: &Cohort| it.site.get() == 0);
        self.cohorts = damage::in_use(tallies.cohorts, self.cohorts, stated, is_blank, &mut books.is_damaged);
        &tallies.cohorts[..self.cohorts]
    }
}

impl Tenant {
    pub fn note_size(&mut self, books: &mut Books, time_ns: u64) {
        if books.method != Method::Memory {
            return;
        }
        let heap = &tallies_in(&self.memory).header.heap;
        let (last, [bytes, mapped_bytes]) = (self.heap.last_size, heap.live.each_ref().map(Word::get));
        let highest = heap.highest.get();
        let highest_bytes = highest.max(bytes);
        if highest_bytes.max(mapped_bytes) >= WILD {
            books.is_damaged = true;
            return;
        }
        // If it has just risen again, the next look finds that.
        heap.highest.exchange(highest, 0);
        let time_ns = time_ns.max(last.map_or(0, |last| last.time_ns));
        let size = HeapSize { process: self.record, time_ns, bytes, highest_bytes, mapped_bytes };
        if std::mem::take(&mut self.heap.is_size_due)
            || last.is_none_or(|last| size != HeapSize { time_ns, highest_bytes: last.bytes, ..last })
        {
            books.heap.sizes.push(size);
            self.heap.last_size = Some(size);
        }
    }

    /// What was live at the last mark and is no longer, is written as held until then. So each block is written once.
    pub fn note_mark(&mut self, books: &mut Books, time_ns: u64) {
        let mut held = Held::default();
        let cohorts = self.heap.cohorts(&tallies_in(&self.memory), books);
        for cohort in cohorts.iter().filter(|cohort| cohort.bytes.get() != 0) {
            let bytes = held.entry((cohort.site.get(), cohort.slice.get())).or_default();
            *bytes = bytes.saturating_add(cohort.bytes.get());
        }
        let (last_ns, before) = self.heap.marked.take().unwrap_or_default();
        for ((site, slice), bytes) in before {
            let gone = bytes.saturating_sub(held.get(&(site, slice)).copied().unwrap_or(0));
            if let Some(Some(site)) = self.sites.get(site as usize)
                && site.class != MAPPING_CLASS
            {
                books.add((slice as u32, Some(last_ns)), site.row, values(&[(HeapMetric::HeldBytes, gone)]));
            }
        }
        self.heap.marked = Some((time_ns, held));
        self.heap.is_size_due = true;
    }

    pub(super) fn note_end(&mut self, books: &mut Books) {
        if self.heap.marked.is_some() {
            self.note_mark(books, u64::MAX);
        }
        let tallies = tallies_in(&self.memory);
        let peak = tallies.header.heap.peak.get();
        books.is_damaged |= peak >= WILD;
        for cohort in self.heap.cohorts(&tallies, books) {
            books.is_damaged |= cohort.site.get() >= tallies.sites.len() as u64;
            let Some(Some(site)) = self.sites.get(cohort.site.get() as usize) else { continue };
            let bytes = cohort.bytes.get();
            let figures = match site.class {
                MAPPING_CLASS => values(&[(HeapMetric::LiveMappedBytes, bytes)]),
                _ => values(&[
                    (HeapMetric::LiveBytes, bytes),
                    (HeapMetric::HeldBytes, bytes),
                    (HeapMetric::LiveAllocations, cohort.blocks.get().saturating_mul(cohort.weight.get())),
                    (HeapMetric::PeakBytes, cohort.bytes_at(peak)),
                ]),
            };
            books.add((cohort.slice.get() as u32, None), site.row, figures);
        }
    }
}
