//! Each recorded object is in the list of the thread that made it, and after its first collection in that of its
//! generation. So a collection looks only at what it may have freed.
//!
//! No collection begins while a thread reports an allocation, and none runs in the background under this profiler.

use vesper_bare::system;
use vesper_protocol::area::Word;
use vesper_protocol::tallies::{COHORT_BITS, FIRST_TYPE_CLASS, Tallies};

use super::questions::Region;
use super::spans::{Span, Spans};
use crate::clr::info::Info;
use crate::heap::cohorts;
use crate::hooked::{self, Growing, List, Lock};

pub const MOST_BYTES: u64 = u64::MAX >> COHORT_BITS;
/// .NET's next generation, that of pinned objects, counts as this one.
const LARGE: usize = 3;

#[derive(Clone, Copy)]
struct Object {
    address: u64,
    bytes_and_cohort: u64,
}

/// All zero is an empty one.
struct Young {
    objects: List<Object>,
    /// That of the tallies which have their cohorts.
    stamp: u64,
    next: u64,
}

/// A thread's way to its list. All zero is a new one.
pub struct Nursery(u64);

struct Collector {
    stamp: u64,
    old: [List<Object>; LARGE + 1],
    /// How many generations the present collection takes in.
    condemned: usize,
    /// A list could not grow, so it is not known what survives.
    is_blind: bool,
    regions: Growing<Region>,
    before: Spans,
    after: Spans,
    survivors: Spans,
}

/// Every [`Young`] that was ever made.
static NURSERIES: Word = Word::new(0);
static LOCK: Word = Word::new(0);
static mut COLLECTOR: Collector = Collector {
    stamp: 0,
    old: [List::EMPTY; _],
    condemned: 0,
    is_blind: false,
    regions: Growing::EMPTY,
    before: Spans::EMPTY,
    after: Spans::EMPTY,
    survivors: Spans::EMPTY,
};

impl Nursery {
    #[inline]
    pub fn add(&mut self, address: u64, cohort: u32, bytes: u64) -> Option<()> {
        if self.0 == 0 {
            self.0 = new_young()?;
        }
        // SAFETY: it is this thread's own, but during a collection.
        let (young, (_, stamp)) = (unsafe { &mut *(self.0 as *mut Young) }, hooked::current()?);
        if core::mem::replace(&mut young.stamp, stamp) != stamp {
            young.objects.truncate(0);
        }
        young.objects.push(Object { address, bytes_and_cohort: bytes << COHORT_BITS | u64::from(cohort) })
    }
}

#[cold]
fn new_young() -> Option<u64> {
    let young = system::map_private(size_of::<Young>()).ok()?.cast::<Young>();
    NURSERIES.update(|first| {
        // SAFETY: the page is fresh.
        unsafe { (*young).next = first };
        young as u64
    });
    Some(young as u64)
}

/// The server collector's threads all report at once.
fn with_collector(work: impl FnOnce(&mut Collector)) {
    let _lock = Lock::take(&LOCK);
    // SAFETY: the lock is held.
    work(unsafe { &mut *core::ptr::addr_of_mut!(COLLECTOR) });
}

/// `collected` has a flag for each generation.
pub fn begin_collection(collected: &[i32]) {
    with_collector(|collector| {
        let is_recording = hooked::current().is_some();
        collector.condemned = collected.iter().take(LARGE + 1).filter(|&&it| it != 0 && is_recording).count();
        collector.survivors.list.truncate(0);
        collector.is_blind =
            is_recording && read_regions(&mut collector.regions, &mut collector.before).is_none();
    });
}

/// Each stretch is its old start, its new one, and its length.
pub fn survived(stretches: impl Iterator<Item = [u64; 3]>) {
    with_collector(|collector| {
        for [start, value, length] in stretches.filter(|_| collector.condemned != 0) {
            collector.is_blind |= collector.survivors.list.push(Span { start, length, value }).is_none();
        }
    });
}

pub fn end_collection() {
    let Some((tallies, stamp)) = hooked::current() else { return };
    with_collector(|collector| {
        collector.is_blind |= read_regions(&mut collector.regions, &mut collector.after).is_none();
        if core::mem::replace(&mut collector.stamp, stamp) != stamp || collector.is_blind {
            collector.old.iter_mut().for_each(|list| list.truncate(0));
        }
        if collector.is_blind {
            tallies.header.missed.increment();
        }
        collector.survivors.sort();
        let mut dead = Dead { tallies, cohort: 0, generation: 0, objects: 0, bytes: 0 };
        collector.sift_old(&mut dead);
        let mut next = NURSERIES.get();
        // SAFETY: the lists are never unmapped, and their threads are stopped.
        while let Some(young) = unsafe { (next as *mut Young).as_mut() } {
            if young.stamp == stamp && !collector.is_blind {
                young.objects.all().iter().for_each(|&object| collector.sift_young(object, &mut dead));
            }
            young.objects.truncate(0);
            next = young.next;
        }
        dead.flush();
    });
}

fn read_regions(regions: &mut Growing<Region>, spans: &mut Spans) -> Option<()> {
    let count = loop {
        let has_room = !regions.all().is_empty();
        match has_room.then(|| Info::get()?.regions(regions.all())) {
            Some(None) => return None,
            Some(Some(count)) if count <= regions.all().len() => break count,
            _ => regions.grow().then_some(())?,
        }
    };
    spans.list.truncate(0);
    for region in &regions.all()[..count] {
        let value = region.generation.min(LARGE as u32).into();
        spans.list.push(Span { start: region.start, length: region.reserved, value })?;
    }
    spans.sort();
    Some(())
}

impl Collector {
    /// A survivor may stay in its generation or fall back, so it goes to the end of a list whose old part is sifted.
    fn sift_old(&mut self, dead: &mut Dead) {
        let lengths = self.old.each_mut().map(|list| list.all().len());
        for (generation, length) in lengths.into_iter().enumerate().take(self.condemned) {
            let mut kept = 0;
            for index in 0..length {
                let object = self.old[generation].all()[index];
                match self.follow(object, generation, dead) {
                    Some((object, now)) if now == generation => {
                        self.old[generation].all()[kept] = object;
                        kept += 1;
                    }
                    Some((object, now)) => self.keep(object, now, dead),
                    None => {}
                }
            }
            let list = &mut self.old[generation];
            let end = list.all().len();
            list.all().copy_within(length.., kept);
            list.truncate(end - (length - kept));
        }
    }

    /// A frozen object lies in no generation, and lives for ever.
    #[inline]
    fn sift_young(&mut self, object: Object, dead: &mut Dead) {
        let found = match self.before.around(object.address).map(|region| region.value as usize) {
            Some(generation) if generation < self.condemned => self.follow(object, generation, dead),
            generation => generation.map(|generation| (object, generation)),
        };
        if let Some((object, generation)) = found {
            self.keep(object, generation, dead);
        }
    }

    /// Its new place and generation, if it has survived.
    #[inline(always)]
    fn follow(&mut self, object: Object, generation: usize, dead: &mut Dead) -> Option<(Object, usize)> {
        let Some(stretch) = self.survivors.around(object.address) else {
            dead.add(object, generation);
            return None;
        };
        let address = stretch.value + (object.address - stretch.start);
        let generation = self.after.around(address).map_or(generation, |region| region.value as usize);
        Some((Object { address, ..object }, generation))
    }

    fn keep(&mut self, object: Object, generation: usize, dead: &Dead) {
        if self.old[generation].push(object).is_none() {
            dead.tallies.header.missed.increment();
        }
    }
}

/// A run of objects that died, which are counted together.
struct Dead<'a> {
    tallies: &'a Tallies<'a>,
    cohort: u32,
    generation: usize,
    objects: u64,
    bytes: u64,
}

impl Dead<'_> {
    #[inline]
    fn add(&mut self, object: Object, generation: usize) {
        let cohort = object.bytes_and_cohort as u32 % (1 << COHORT_BITS);
        if (cohort, generation) != (self.cohort, self.generation) {
            self.flush();
            (self.cohort, self.generation) = (cohort, generation);
        }
        self.objects += 1;
        self.bytes += object.bytes_and_cohort >> COHORT_BITS;
    }

    fn flush(&mut self) -> Option<()> {
        let (objects, bytes) = (core::mem::take(&mut self.objects), core::mem::take(&mut self.bytes));
        let cohort = self.tallies.cohorts.get(self.cohort as usize).filter(|_| objects != 0)?;
        let (site, weight) = (cohort.site.get(), cohort.weight.get());
        cohorts::release_many(self.tallies, self.cohort, objects, bytes);
        let index =
            self.tallies.sites.get(site as usize)?.class.get().checked_sub(FIRST_TYPE_CLASS.into())?;
        let [all_objects, all_bytes] = &self.tallies.deaths.get(index as usize)?[self.generation];
        all_objects.add(objects * weight);
        all_bytes.add(bytes);
        Some(())
    }
}
