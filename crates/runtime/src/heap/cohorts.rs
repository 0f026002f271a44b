use vesper_protocol::area::Word;
use vesper_protocol::tallies::{
    ALLOCATIONS, BYTES, Cohort, MAPPINGS_OVERFLOW, OVERFLOW, Pool, SHORT_LIVED, STACKS, Tallies,
};

use crate::hooked::Lock;

/// Counts a block that stands for `weight` allocations and `bytes` in all. Returns its cohort.
#[inline]
pub fn charge(tallies: &Tallies, pool: Pool, site_index: u32, weight: u64, bytes: u64) -> u32 {
    let (heap, slice) = (&tallies.header.heap, tallies.header.slice.get());
    let overflow = if pool == Pool::Heap { OVERFLOW } else { MAPPINGS_OVERFLOW };
    let site_index = if site_index == OVERFLOW { overflow } else { site_index };
    let Some(site) = tallies.sites.get(site_index as usize) else { return overflow };
    let _lock = Lock::against_threads(&heap.lock);
    site.sums[ALLOCATIONS].add(weight);
    site.sums[BYTES].add(bytes);
    site.sums[STACKS].add(1);
    let traits = [site_index.into(), slice, weight];
    let fits = |it: &Cohort| {
        it.blocks.get() != 0
            && [&it.site, &it.slice, &it.weight].iter().zip(traits).all(|(word, value)| word.get() == value)
    };
    if !tallies.cohorts.get(site.cohort.get() as usize).is_some_and(fits) {
        site.cohort.set(open(tallies, traits).unwrap_or(overflow.into()));
    }
    let Some(cohort) = tallies.cohorts.get(site.cohort.get() as usize) else { return overflow };
    change(tallies, pool, cohort, 1, bytes as i64);
    let live = heap.live[Pool::Heap as usize].get();
    heap.peak.set(heap.peak.get().max(live));
    if live > heap.highest.get() {
        heap.highest.set(live);
    }
    site.cohort.get() as u32
}

#[inline]
pub fn release(tallies: &Tallies, pool: Pool, index: u32, bytes: u64, is_short_lived: bool) {
    let Some(cohort) = tallies.cohorts.get(index as usize) else { return };
    let _lock = Lock::against_threads(&tallies.header.heap.lock);
    if let Some(site) = tallies.sites.get(cohort.site.get() as usize).filter(|_| is_short_lived) {
        site.sums[SHORT_LIVED].add(cohort.weight.get());
    }
    change(tallies, pool, cohort, -1, -(bytes as i64));
    if cohort.blocks.get() == 0 && index > MAPPINGS_OVERFLOW {
        close(tallies, cohort, index.into());
    }
}

/// Objects that a garbage collector has freed, with `bytes` in all.
pub fn release_many(tallies: &Tallies, index: u32, objects: u64, bytes: u64) {
    let Some(cohort) = tallies.cohorts.get(index as usize) else { return };
    let _lock = Lock::against_threads(&tallies.header.heap.lock);
    change(tallies, Pool::Heap, cohort, -(objects as i64), -(bytes as i64));
    if cohort.blocks.get() == 0 && index > MAPPINGS_OVERFLOW {
        close(tallies, cohort, index.into());
    }
}

/// A part of a mapping is gone, which has left `pieces` of it: one or two.
pub fn trim(tallies: &Tallies, index: u32, bytes: u64, pieces: i64) {
    let Some(cohort) = tallies.cohorts.get(index as usize) else { return };
    let _lock = Lock::against_threads(&tallies.header.heap.lock);
    change(tallies, Pool::Mappings, cohort, pieces - 1, -(bytes as i64));
}

#[inline(always)]
fn change(tallies: &Tallies, pool: Pool, cohort: &Cohort, blocks: i64, bytes: i64) {
    let heap = &tallies.header.heap;
    cohort.at_peak.set(cohort.bytes_at(heap.peak.get()));
    cohort.peak.set(heap.peak.get());
    cohort.blocks.add(blocks as u64);
    cohort.bytes.add(bytes as u64);
    heap.live[pool as usize].add(bytes as u64);
}

#[inline]
fn open(tallies: &Tallies, [site, slice, weight]: [u64; 3]) -> Option<u64> {
    let (heap, used) = (&tallies.header.heap, &tallies.header.cohorts_used);
    let index = pop(tallies, &heap.free_cohorts).or_else(|| tallies.allot(used, 1))?;
    let cohort = tallies.cohorts.get(index as usize)?;
    cohort.site.set(site);
    cohort.slice.set(slice);
    cohort.weight.set(weight);
    Some(index)
}

#[inline]
fn close(tallies: &Tallies, cohort: &Cohort, index: u64) {
    let heap = &tallies.header.heap;
    if cohort.at_peak.get() == 0 {
        return push(&heap.free_cohorts, cohort, index);
    }
    if heap.spent_peak.get() != heap.peak.get() {
        heap.spent_peak.set(heap.peak.get());
        let outdated = core::iter::from_fn(|| pop(tallies, &heap.spent_cohorts)).take(tallies.cohorts.len());
        outdated.for_each(|old| push(&heap.free_cohorts, &tallies.cohorts[old as usize], old));
    }
    push(&heap.spent_cohorts, cohort, index);
}

#[inline]
fn push(list: &Word, cohort: &Cohort, index: u64) {
    cohort.next.set(list.get());
    list.set(index);
}

#[inline]
fn pop(tallies: &Tallies, list: &Word) -> Option<u64> {
    let index = Some(list.get()).filter(|&index| index != 0)?;
    list.set(tallies.cohorts.get(index as usize)?.next.get());
    Some(index)
}
