//! Anonymous mappings, which can be unmapped in parts. They are never sampled. The C library's own, such as
//! those behind `malloc`, do not come by here.

use core::ffi::c_int;
use core::ops::Range;

use vesper_bare::system::{MAP_ANONYMOUS, MAP_FIXED, PAGE};
use vesper_protocol::tallies::{MAPPING_CLASS, Pool, Tallies};

use super::{cohorts, is_hooked};
use crate::hooked::{Growing, Lock, Next, Visit};

const FAILED: u64 = u64::MAX;
const MREMAP_DONTUNMAP: c_int = 4;

static MMAP: Next = Next::new(c"mmap");
static MUNMAP: Next = Next::new(c"munmap");
static MREMAP: Next = Next::new(c"mremap");

/// Used only under the tallies' `mappings_lock`.
static mut MAPPINGS: Mappings = Mappings { pieces: Growing::EMPTY, count: 0 };

#[derive(Clone, Copy)]
struct Piece {
    start: u64,
    end: u64,
    cohort: u32,
}

struct Mappings {
    /// Highest first, which is the order in which the kernel hands addresses out.
    pieces: Growing<Piece>,
    count: usize,
}

pub fn find_all() {
    [&MMAP, &MUNMAP, &MREMAP].into_iter().for_each(|next| _ = next.find());
}

pub fn forget_all() {
    // SAFETY: no thread records meanwhile.
    unsafe { MAPPINGS.count = 0 };
}

fn with_mappings<T>(work: impl FnOnce(&mut Mappings, &mut Visit) -> T) -> Option<T> {
    let mut visit = is_hooked().then(Visit::begin)??;
    let _lock = Lock::take(&visit.tallies.header.mappings_lock);
    // SAFETY: the lock is held.
    Some(work(unsafe { &mut *core::ptr::addr_of_mut!(MAPPINGS) }, &mut visit))
}

fn pages(start: u64, size: u64) -> Range<u64> {
    start..start.saturating_add(size).checked_next_multiple_of(PAGE as u64).unwrap_or(start)
}

#[unsafe(no_mangle)]
extern "C" fn vesper_hook_mmap(
    at: u64,
    size: u64,
    access: c_int,
    flags: c_int,
    file: c_int,
    offset: u64,
) -> u64 {
    // SAFETY: it is the function of that name.
    let real = unsafe { MMAP.get::<extern "C" fn(u64, u64, c_int, c_int, c_int, u64) -> u64>() };
    // One that cannot be touched only reserves addresses.
    let is_memory = flags as usize & MAP_ANONYMOUS != 0 && access != 0;
    if !is_hooked() || !is_memory && flags as usize & MAP_FIXED == 0 {
        return real(at, size, access, flags, file, offset);
    }
    let start = real(at, size, access, flags, file, offset);
    if start != FAILED {
        with_mappings(|mappings, visit| mappings.replace(visit, pages(start, size), is_memory));
    }
    start
}

#[unsafe(no_mangle)]
extern "C" fn vesper_hook_munmap(start: u64, size: u64) -> c_int {
    if start.is_multiple_of(PAGE as u64) {
        with_mappings(|mappings, visit| mappings.remove(visit.tallies, pages(start, size)));
    }
    // SAFETY: it is the function of that name.
    (unsafe { MUNMAP.get::<extern "C" fn(u64, u64) -> c_int>() })(start, size)
}

#[unsafe(no_mangle)]
extern "C" fn vesper_hook_mremap(old: u64, old_size: u64, size: u64, flags: c_int, to: u64) -> u64 {
    // SAFETY: it is the function of that name.
    let real = || unsafe {
        MREMAP.get::<unsafe extern "C" fn(u64, u64, u64, c_int, ...) -> u64>()(old, old_size, size, flags, to)
    };
    // Under the lock, or another thread might be given the old addresses first.
    let moved = with_mappings(|mappings, visit| {
        let start = real();
        if start != FAILED {
            let is_memory =
                flags & MREMAP_DONTUNMAP == 0 && mappings.remove(visit.tallies, pages(old, old_size));
            mappings.replace(visit, pages(start, size), is_memory);
        }
        start
    });
    moved.unwrap_or_else(real)
}

impl Mappings {
    fn replace(&mut self, visit: &mut Visit, range: Range<u64>, is_memory: bool) {
        let tallies = visit.tallies;
        self.remove(tallies, range.clone());
        if is_memory && visit.is_on() && self.make_room(tallies) {
            let site = visit.site(MAPPING_CLASS);
            let cohort = cohorts::charge(tallies, Pool::Mappings, site, 1, range.end - range.start);
            let index = self.first_below(range.end);
            self.insert(index, Piece { start: range.start, end: range.end, cohort });
        }
    }

    /// Whether there was anything.
    fn remove(&mut self, tallies: &Tallies, range: Range<u64>) -> bool {
        let (mut index, mut was_mapped) = (self.first_below(range.end), false);
        while let Some(&piece) = self.pieces.all()[..self.count].get(index)
            && piece.end > range.start
            && !range.is_empty()
            && self.make_room(tallies)
        {
            let bytes = piece.end.min(range.end) - piece.start.max(range.start);
            self.pieces.all().copy_within(index + 1..self.count, index);
            self.count -= 1;
            let mut left = 0;
            for rest in [Piece { start: range.end, ..piece }, Piece { end: range.start, ..piece }] {
                if rest.start < rest.end {
                    self.insert(index, rest);
                    (index, left) = (index + 1, left + 1);
                }
            }
            match left {
                0 => cohorts::release(tallies, Pool::Mappings, piece.cohort, bytes, false),
                _ => cohorts::trim(tallies, piece.cohort, bytes, left),
            }
            was_mapped = true;
        }
        was_mapped
    }

    fn first_below(&mut self, end: u64) -> usize {
        self.pieces.all()[..self.count].partition_point(|piece| piece.start >= end)
    }

    fn make_room(&mut self, tallies: &Tallies) -> bool {
        let has_room = self.count < self.pieces.all().len() || self.pieces.grow();
        if !has_room {
            tallies.header.missed.increment();
        }
        has_room
    }

    fn insert(&mut self, index: usize, mut piece: Piece) {
        self.count += 1;
        // Not by `memmove`, which here goes backwards a byte at a time.
        self.pieces.all()[index..self.count].iter_mut().for_each(|place| core::mem::swap(place, &mut piece));
    }
}
