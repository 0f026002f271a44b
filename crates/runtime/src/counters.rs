//! The columns of `--counter`. Software counters come from `getrusage`, which needs no perf event.

use core::sync::atomic::{Ordering, compiler_fence};

use vesper_bare::system::{self, Descriptor, MAP_SHARED, MMAP, PAGE, PROT_READ};
use vesper_protocol::area::{Counter, Header, MOST_COUNTERS};

use crate::thread::Recording;
use crate::x86_64::read_hardware_counter;
use crate::{kernel, session};

/// No page fault or context switch is quicker.
const SHORTEST_SOFTWARE_EVENT_NS: u64 = 150;

/// The start of `perf_event_mmap_page`.
#[repr(C)]
struct ControlPage {
    versions: [u32; 2],
    lock: u32,
    index: u32,
    offset: u64,
    time_enabled: u64,
    time_running: u64,
    capabilities: u64,
    width: u16,
}

const CAP_USER_RDPMC: u64 = 1 << 2;

fn chosen(header: &Header) -> &[Counter] {
    &header.counters[..MOST_COUNTERS.min(header.counter_count.get() as usize)]
}

fn is_software(counter: &Counter) -> bool {
    counter.kind.get() == Counter::USAGE
}

/// An interval shorter than this holds no event, and needs no reading.
pub fn shortest_event_ns(header: &Header) -> u64 {
    let shortest = |counter| if is_software(counter) { SHORTEST_SOFTWARE_EVENT_NS } else { 0 };
    chosen(header).iter().map(shortest).min().unwrap_or(u64::MAX)
}

pub fn open(recording: &Recording) {
    recording.thread.counted.iter().for_each(|known| known.set(0));
    let pages = chosen(recording.header()).iter().zip(&recording.thread.counter_pages);
    for (counter, page) in pages.filter(|(counter, _)| !is_software(counter)) {
        if page.get() != 0 {
            // SAFETY: it belonged to the thread that had this place, and that is gone.
            unsafe { kernel::unmap(page.get(), PAGE) };
        }
        page.set(open_event(counter).unwrap_or(0));
        if page.get() == 0 {
            recording.header().counters_missed.increment();
        }
    }
    skip(recording, true);
}

/// The mapping keeps the event alive with no descriptor.
fn open_event(counter: &Counter) -> Option<u64> {
    const PERF_EVENT_OPEN: usize = 298;
    const PERF_FLAG_FD_CLOEXEC: usize = 8;
    // An event that took turns on the hardware with others would count only a part.
    const PINNED_AND_USER_ONLY: u64 = 1 << 2 | 1 << 5 | 1 << 6;
    let attributes =
        [counter.kind.get() | 64 << 32, counter.config.get(), 0, 0, 0, PINNED_AND_USER_ONLY, 0, 0];
    // SAFETY: `attributes` is a `perf_event_attr` of the first size, and the kernel picks the page's place.
    unsafe {
        let arguments = [attributes.as_ptr() as usize, 0, usize::MAX, usize::MAX, PERF_FLAG_FD_CLOEXEC];
        let event = Descriptor(system::call(PERF_EVENT_OPEN, arguments).ok()?);
        let page = system::call(MMAP, [0, PAGE, PROT_READ, MAP_SHARED, event.0, 0]).ok()? as u64;
        let control = (page as *const ControlPage).read_volatile();
        if control.capabilities & CAP_USER_RDPMC == 0 || control.index == 0 {
            kernel::unmap(page, PAGE);
            return None;
        }
        Some(page)
    }
}

/// As perf_event_open(2) prescribes.
fn read_event(page: *const ControlPage) -> u64 {
    loop {
        // SAFETY: it is this thread's event, and an index means that the thread may read that counter.
        unsafe {
            let lock = (&raw const (*page).lock).read_volatile();
            compiler_fence(Ordering::SeqCst);
            let ControlPage { index, offset, width, .. } = page.read_volatile();
            let unused = 64 - u32::from(width).clamp(1, 64);
            let raw = index.checked_sub(1).map_or(0, |index| read_hardware_counter(index));
            compiler_fence(Ordering::SeqCst);
            if (&raw const (*page).lock).read_volatile() == lock {
                return offset.wrapping_add_signed((raw << unused) as i64 >> unused);
            }
        }
    }
}

/// Calls `gained` with each counter's index and its rise since it was last read.
#[inline(never)]
fn read(recording: &Recording, with_software: bool, gained: impl Fn(usize, u64)) {
    let (thread, counters) = (recording.thread, chosen(recording.header()));
    let usage = (with_software && counters.iter().any(is_software)).then(kernel::thread_usage);
    if let Some(None) = usage {
        recording.header().counters_missed.set(1);
    }
    let usage = usage.flatten();
    for (index, ((counter, page), known)) in
        counters.iter().zip(&thread.counter_pages).zip(&thread.counted).enumerate()
    {
        let is_chosen = |(_, field): &(&u64, u32)| counter.config.get() >> field & 1 != 0;
        let value = match (&usage, page.get()) {
            (Some(usage), _) if is_software(counter) => {
                usage.iter().zip(0..).filter(is_chosen).map(|(value, _)| value).sum()
            }
            (_, 0) => continue,
            (_, page) => read_event(page as *const ControlPage),
        };
        // A `vfork` child has counts of its own, which start from zero.
        match value.checked_sub(known.get()) {
            Some(rise) => gained(index, rise),
            None if !session::is_own_process() => continue,
            None => {}
        }
        known.set(value);
    }
}

#[inline]
pub fn charge(recording: &Recording) {
    if recording.header().counter_count.get() != 0 {
        let counted = &recording.current().counted;
        read(recording, true, |index, rise| counted.get(index).into_iter().for_each(|sum| sum.add(rise)));
    }
}

/// Leaves out what the slow path caused. It faults only where it touches new memory.
#[inline]
pub fn skip(recording: &Recording, touched_memory: bool) {
    if recording.header().counter_count.get() != 0 {
        read(recording, touched_memory, |_, _| ());
    }
}
