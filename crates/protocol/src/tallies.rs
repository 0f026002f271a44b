//! The memory that a process's hooks record in, and that the monitor maps too: a [`Header`], then [`Thread`]s,
//! [`Deaths`], [`Node`]s, [`Site`]s and [`Cohort`]s.
//!
//! Records lead to each other by index, and zero leads nowhere. The target can write anything here, so whoever
//! follows an index checks it.

use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::area::Word;
use crate::locks::{LOG_LENGTH, LogHeader, LoggedWait, Resource};

/// Later threads share the last place.
pub const MOST_THREADS: usize = 1 << 16;
/// Under `ulimit -v`, the tables take at most this part of a process's addresses.
pub const ADDRESS_DIVISOR: u64 = 16;
pub const NODES_PER_SITE: u64 = 4;
/// A cohort's index must fit this many bits.
pub const COHORT_BITS: u32 = 24;

/// The first nodes stand for no frame: the root of whole stacks, of cut ones, and of those that found no room.
pub const ROOT: u32 = 1;
pub const TRUNCATED: u32 = 2;
pub const MORE_PATHS: u32 = 3;
/// The site and the cohort of whatever found no room. Its thread is the first, and it has no class.
pub const OVERFLOW: u32 = 1;
/// The same for mappings.
pub const MAPPINGS_OVERFLOW: u32 = 2;

/// In a node's key: the rest is the address of an instruction, and not one to return to.
pub const INTERRUPTED: u64 = 1 << 63;
/// In a node's key: the rest is a thread and a class, and the node's value is their site.
pub const SITE: u64 = 1 << 62;
/// In a node's key: the rest is the `frame` of a [`Place`](crate::objects::Place).
pub const MANAGED: u64 = 1 << 61;

/// What the sums of a heap's site count.
pub const ALLOCATIONS: usize = 0;
pub const BYTES: usize = 1;
pub const SHORT_LIVED: usize = 2;
/// Fewer than the allocations, where those are sampled.
pub const STACKS: usize = 3;

pub const NO_CLASS: u32 = 0;
pub const MAPPING_CLASS: u32 = 1;
/// This class holds sizes up to 8 bytes, and each later one sizes up to twice as large.
pub const FIRST_SIZE_CLASS: u32 = 3;
pub const LAST_SIZE_CLASS: u32 = 63;
/// The monitor gives .NET's types the classes from here on.
pub const FIRST_TYPE_CLASS: u32 = LAST_SIZE_CLASS + 1;
pub const MOST_TYPES: usize = 1 << 15;

/// A type's instances and bytes that died in generations 0, 1 and 2, and among the large and pinned objects.
pub type Deaths = [[Word; 2]; 4];

#[inline]
pub fn size_class(size: u64) -> u32 {
    (u64::BITS - size.saturating_sub(1).leading_zeros()).clamp(FIRST_SIZE_CLASS, LAST_SIZE_CLASS)
}

#[repr(C, align(4096))]
pub struct Header {
    /// The mean number of bytes between samples, or zero to record every allocation.
    pub period: Word,
    /// The number of the present slice of time. The monitor moves it.
    pub slice: Word,
    /// How many sites there may be, and cohorts. The target may lower it.
    pub room: Word,
    /// These may pass the size of their tables.
    pub threads_used: Word,
    pub nodes_used: Word,
    pub sites_used: Word,
    pub cohorts_used: Word,
    /// Allocations and frees that could not be recorded.
    pub missed: Word,
    pub mappings_lock: Word,
    /// The program is .NET's host, so its native allocations and waits are the runtime's own, and are left out.
    pub is_managed: Word,
    /// It has asked for a library to be loaded so that its calls would pass the hooks by.
    pub is_bypassed: Word,
    pub heap: Heap,
    pub log: LogHeader,
}

/// All of it, the cohorts and the sums of allocations change only under its lock.
#[repr(C, align(64))]
pub struct Heap {
    pub lock: Word,
    /// In bytes, by [`Pool`].
    pub live: [Word; 2],
    pub peak: Word,
    /// The largest size since the monitor last cleared this.
    pub highest: Word,
    pub free_cohorts: Word,
    /// Empty ones that still tell of the peak, and that peak.
    pub spent_cohorts: Word,
    pub spent_peak: Word,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    Heap = 0,
    Mappings = 1,
}

#[repr(C)]
pub struct Thread {
    /// As the process knows it.
    pub tid: Word,
    pub name: [Word; 2],
    /// The slice in which it was first seen.
    pub slice: Word,
}

/// A frame beneath its caller. A node's children form a binary tree, which branches on the bits of their keys' hashes.
#[repr(C, align(32))]
pub struct Node {
    pub key: Word,
    /// Always an earlier node.
    pub parent: AtomicU32,
    /// For a frame, the *load* that brought its module: zero for those of the start, and then counting up.
    pub value: AtomicU32,
    pub children: AtomicU32,
    pub siblings: [AtomicU32; 2],
}

/// What one thread did on one call path, to things of one class.
#[repr(C, align(64))]
pub struct Site {
    /// The innermost frame. It is written last.
    pub node: Word,
    pub thread: Word,
    pub class: Word,
    /// They only grow.
    pub sums: [Word; 4],
    /// The latest.
    pub cohort: Word,
}

/// The live blocks that one site made in one slice of time.
#[repr(C, align(64))]
pub struct Cohort {
    pub site: Word,
    pub slice: Word,
    pub blocks: Word,
    /// How many allocations each block stands for.
    pub weight: Word,
    pub bytes: Word,
    /// Its bytes at the peak of that size. A later peak finds `bytes` unchanged, so it need visit no cohort.
    pub at_peak: Word,
    pub peak: Word,
    pub next: Word,
}

impl Cohort {
    #[inline]
    pub fn bytes_at(&self, peak: u64) -> u64 {
        if self.peak.get() == peak { self.at_peak.get() } else { self.bytes.get() }
    }
}

#[derive(Clone, Copy)]
pub struct Tallies<'a> {
    pub header: &'a Header,
    pub threads: &'a [Thread; MOST_THREADS],
    pub deaths: &'a [Deaths; MOST_TYPES],
    pub nodes: &'a [Node],
    pub sites: &'a [Site],
    pub cohorts: &'a [Cohort],
}

impl<'a> Tallies<'a> {
    const DEATHS_OFFSET: usize = size_of::<Header>() + size_of::<[Thread; MOST_THREADS]>();
    pub const TABLES_OFFSET: usize = Tallies::DEATHS_OFFSET + size_of::<[Deaths; MOST_TYPES]>();

    /// With its share of nodes and cohorts.
    pub const BYTES_PER_SITE: usize = 4 * size_of::<Site>();

    /// With this many bytes for nodes, sites and cohorts.
    pub const fn size(room: usize) -> usize {
        Tallies::TABLES_OFFSET + room
    }

    /// `None` unless the memory is aligned and large enough.
    pub fn new(memory: &'a [AtomicU64]) -> Option<Tallies<'a>> {
        let start = memory.as_ptr().cast::<u8>();
        let count = size_of_val(memory).checked_sub(Tallies::TABLES_OFFSET)? / Tallies::BYTES_PER_SITE;
        let count = count.min(1 << COHORT_BITS);
        // SAFETY: the tables lie within `memory`, one after the other, and hold only atomics and padding.
        (start.cast::<Header>().is_aligned() && count > MORE_PATHS as usize).then(|| unsafe {
            let nodes = start.add(Tallies::TABLES_OFFSET).cast::<Node>();
            let sites = nodes.add(4 * count).cast::<Site>();
            Tallies {
                header: &*start.cast(),
                threads: &*start.add(size_of::<Header>()).cast(),
                deaths: &*start.add(Tallies::DEATHS_OFFSET).cast(),
                nodes: core::slice::from_raw_parts(nodes, 4 * count),
                sites: core::slice::from_raw_parts(sites, count),
                cohorts: core::slice::from_raw_parts(sites.add(count).cast(), count),
            }
        })
    }

    #[inline]
    pub fn is_for_locks(&self) -> bool {
        self.header.log.long_wait.get() != 0
    }

    /// They take the place of the cohorts.
    pub fn resources(&self) -> &'a [Resource] {
        // SAFETY: both hold only words, and have one size.
        unsafe { core::slice::from_raw_parts(self.cohorts.as_ptr().cast(), self.cohorts.len()) }
    }

    /// An entry of the ring that takes the place of the deaths.
    pub fn logged_wait(&self, number: u64) -> &'a LoggedWait {
        // SAFETY: both hold only words, and have one size.
        let log: &[LoggedWait; LOG_LENGTH] = unsafe { &*core::ptr::from_ref(self.deaths).cast() };
        &log[number as usize % LOG_LENGTH]
    }

    /// The index of a new entry, in a table that has `per_site` of them for each site.
    #[inline]
    pub fn allot(&self, used: &Word, per_site: u64) -> Option<u64> {
        let room = || self.header.room.get().saturating_mul(per_site);
        (used.get() <= room()).then(|| used.increment()).filter(|&index| index < room())
    }

    /// For the monitor, before it hands the memory over.
    pub fn prepare(&self, period: u64, slice: u64) {
        self.header.period.set(period);
        self.header.slice.set(slice);
        self.header.room.set(self.sites.len() as u64);
        self.header.nodes_used.set(u64::from(MORE_PATHS) + 1);
        self.header.sites_used.set(u64::from(MAPPINGS_OVERFLOW) + 1);
        self.header.cohorts_used.set(u64::from(MAPPINGS_OVERFLOW) + 1);
        for (index, class) in [(OVERFLOW, NO_CLASS), (MAPPINGS_OVERFLOW, MAPPING_CLASS)] {
            let (site, cohort) = (&self.sites[index as usize], &self.cohorts[index as usize]);
            site.node.set(MORE_PATHS.into());
            site.class.set(class.into());
            cohort.site.set(index.into());
            cohort.slice.set(slice);
            cohort.weight.set(1);
        }
    }
}

const _: () = assert!(size_of::<Resource>() == size_of::<Cohort>());
const _: () = assert!(size_of::<[LoggedWait; LOG_LENGTH]>() == size_of::<[Deaths; MOST_TYPES]>());
const _: () = assert!(2 * size_of::<Node>() == size_of::<Site>() && size_of::<Site>() == size_of::<Cohort>());
