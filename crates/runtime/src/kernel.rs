//! The few system calls that the runtime makes for itself.

use core::ffi::CStr;

use vesper_bare::system::{
    self, Descriptor, Errno, MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, MMAP, MUNMAP,
    PAGE, PROT_READ, PROT_WRITE,
};
use vesper_protocol::area::Word;

const READ: usize = 0;
const OPEN: usize = 2;
const RT_SIGPROCMASK: usize = 14;
const SCHED_YIELD: usize = 24;
const MREMAP: usize = 25;
const MADVISE: usize = 28;
const GETRUSAGE: usize = 98;
const MUNLOCK: usize = 150;
const PRCTL: usize = 157;
const GETTID: usize = 186;
const CLOCK_GETTIME: usize = 228;

const MADV_DONTDUMP: usize = 16;
pub const MADV_WIPEONFORK: usize = 18;

/// The calling thread's CPU clocks, by the ids that the kernel's posix-timers_types.h gives them.
#[derive(Clone, Copy)]
pub enum Clock {
    Sampled = -4,
    SampledUser = -3,
    Exact = -2,
}

/// `None` under a seccomp filter that refuses it.
pub fn read_clock(clock: Clock) -> Option<u64> {
    let mut time = [0u64; 2];
    // SAFETY: `time` is a `timespec`.
    unsafe { system::call(CLOCK_GETTIME, [clock as isize as usize, &raw mut time as usize]) }.ok()?;
    Some(time[0] * 1_000_000_000 + time[1])
}

pub fn thread_usage() -> Option<[u64; 18]> {
    const RUSAGE_THREAD: usize = 1;
    let mut usage = [0; 18];
    // SAFETY: `usage` is a `rusage`.
    unsafe { system::call(GETRUSAGE, [RUSAGE_THREAD, &raw mut usage as usize]) }.ok()?;
    Some(usage)
}

pub fn tid() -> u64 {
    // SAFETY: no memory is passed.
    unsafe { system::call(GETTID, []) }.unwrap_or(0) as u64
}

pub fn has_thread(pid: u32, tid: u32) -> bool {
    const TGKILL: usize = 234;
    // SAFETY: no memory is passed, and signal zero is not sent.
    unsafe { system::call(TGKILL, [pid as usize, tid as usize, 0]) }.is_ok()
}

pub fn read_thread_name(name: &[Word; 2]) {
    const PR_GET_NAME: usize = 16;
    // SAFETY: the kernel writes 16 bytes.
    let _ = unsafe { system::call(PRCTL, [PR_GET_NAME, name.as_ptr() as usize]) };
}

pub fn open(path: &CStr) -> Result<Descriptor, Errno> {
    const O_NONBLOCK_CLOEXEC: usize = 0o4000 | 0o2000000;
    // SAFETY: the path is a string.
    unsafe { system::call(OPEN, [path.as_ptr() as usize, O_NONBLOCK_CLOEXEC]) }.map(Descriptor)
}

/// A file in memory, which holds each part at its offset.
pub fn file_of<'a>(parts: impl Iterator<Item = (usize, &'a [u8])>) -> Option<Descriptor> {
    const PWRITE: usize = 18;
    const PRLIMIT: usize = 302;
    const MEMFD_CREATE: usize = 319;
    const RLIMIT_FSIZE: usize = 1;
    const MFD_CLOEXEC: usize = 1;
    let mut limits = [0usize; 2];
    // SAFETY: `limits` is an `rlimit`, the name is a string, and each part has its length.
    unsafe {
        system::call(PRLIMIT, [0, RLIMIT_FSIZE, 0, &raw mut limits as usize]).ok()?;
        let file = Descriptor(system::call(MEMFD_CREATE, [c"vesper".as_ptr() as usize, MFD_CLOEXEC]).ok()?);
        for (offset, part) in parts {
            // Passing the limit would raise a fatal signal.
            (offset + part.len() <= limits[0]).then_some(())?;
            let written = system::call(PWRITE, [file.0, part.as_ptr() as usize, part.len(), offset]);
            (written == Ok(part.len())).then_some(())?;
        }
        Some(file)
    }
}

/// Gives `each` one byte after another, until that fails.
pub fn read_file(path: &CStr, mut each: impl FnMut(u8) -> Result<(), Errno>) -> Result<(), Errno> {
    let file = open(path)?;
    let mut buffer = [0u8; 512];
    loop {
        // SAFETY: the buffer has that size.
        match unsafe { system::call(READ, [file.0, buffer.as_mut_ptr() as usize, buffer.len()]) }? {
            0 => return Ok(()),
            length => buffer.iter().take(length).try_for_each(|&byte| each(byte))?,
        }
    }
}

/// For a millisecond. Unlike a yield, it lets a thread of lower priority run.
pub fn nap() {
    const NANOSLEEP: usize = 35;
    let length = [0usize, 1_000_000];
    // SAFETY: it is a `timespec`.
    let _ = unsafe { system::call(NANOSLEEP, [&raw const length as usize]) };
}

pub fn yield_core() {
    // SAFETY: no memory is passed.
    let _ = unsafe { system::call(SCHED_YIELD, []) };
}

/// # Safety
/// The pages are the runtime's own, and it is ready for what the advice does to them.
pub unsafe fn advise(start: u64, size: usize, advice: usize) {
    // SAFETY: the caller's.
    let _ = unsafe { system::call(MADVISE, [start as usize, size, advice]) };
}

/// # Safety
/// Nothing uses the pages any more.
pub unsafe fn unmap(start: u64, size: usize) {
    // SAFETY: the caller's.
    let _ = unsafe { system::call(MUNMAP, [start as usize, size]) };
}

/// # Safety
/// The mapping is the runtime's own, and so is anything at `to`.
pub unsafe fn remap(start: u64, size: usize, new_size: usize, to: Option<u64>) -> Option<u64> {
    const MAY_MOVE: usize = 1;
    const FIXED: usize = 2;
    let flags = MAY_MOVE | to.map_or(0, |_| FIXED);
    // SAFETY: the caller's.
    let moved =
        unsafe { system::call(MREMAP, [start as usize, size, new_size, flags, to.unwrap_or(0) as usize]) };
    Some(moved.ok()? as u64)
}

/// It grows from one unlocked page, since after `mlockall` a new mapping would be filled, or be too large.
///
/// # Safety
/// Anything at `at` is the runtime's own.
pub unsafe fn map_shared(memory: &Descriptor, size: usize, at: Option<u64>) -> Option<u64> {
    // SAFETY: the kernel picks a free place; the rest is the caller's.
    unsafe {
        let page = system::call(MMAP, [0, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, memory.0, 0]).ok()?;
        let _ = system::call(MUNLOCK, [page, PAGE]);
        advise(page as u64, PAGE, MADV_DONTDUMP);
        remap(page as u64, PAGE, size, at).or_else(|| {
            unmap(page as u64, PAGE);
            None
        })
    }
}

/// A table of zeros that is mapped at its first use, with its address in `place`. It is never unmapped.
///
/// # Safety
/// `T` holds only words, and `place` is used for no other type.
pub unsafe fn table<T, const N: usize>(place: &Word) -> Option<&'static [T; N]> {
    if place.get() == 0 {
        let fresh = system::map_private(size_of::<[T; N]>()).ok()? as u64;
        if !place.exchange(0, fresh) {
            // SAFETY: another thread was first, and no one has seen these pages.
            unsafe { unmap(fresh, size_of::<[T; N]>()) };
        }
    }
    // SAFETY: the caller's.
    Some(unsafe { &*(place.get() as *const [T; N]) })
}

/// Holds back signals while it lives, but not faults, which would kill the process if they were blocked.
pub struct SignalsHeld(u64);

impl SignalsHeld {
    /// All but `SIGBUS`, `SIGSEGV` and `SIGSYS`.
    pub const SET: u64 = !(1 << 6 | 1 << 10 | 1 << 30);

    pub fn new() -> SignalsHeld {
        const SIG_BLOCK: usize = 0;
        SignalsHeld(change_signal_mask(SIG_BLOCK, SignalsHeld::SET))
    }
}

impl Drop for SignalsHeld {
    fn drop(&mut self) {
        const SIG_SETMASK: usize = 2;
        change_signal_mask(SIG_SETMASK, self.0);
    }
}

fn change_signal_mask(how: usize, mask: u64) -> u64 {
    let mut old = 0;
    // SAFETY: both are signal sets of the size given.
    let _ = unsafe {
        system::call(RT_SIGPROCMASK, [how, &raw const mask as usize, &raw mut old as usize, size_of::<u64>()])
    };
    old
}

/// Gives a [`table`] its zeros again.
///
/// # Safety
/// Nothing is using it.
pub unsafe fn clear(start: u64, size: usize) {
    let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED;
    // SAFETY: the caller's.
    let _ =
        unsafe { system::call(MMAP, [start as usize, size, PROT_READ | PROT_WRITE, flags, usize::MAX, 0]) };
}
