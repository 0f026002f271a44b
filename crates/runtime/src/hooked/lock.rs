use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

use vesper_protocol::area::Word;

use super::find_anywhere;
use crate::kernel;

const SPINS: u32 = 40;
const YIELDS: u32 = 50;
/// A signal handler may have jumped out of a hook. So after these, of a millisecond each, the lock is taken anyway.
const NAPS: u32 = 3000;

/// The address of `__libc_single_threaded`, or zero before glibc 2.32.
pub static IS_ALONE: Word = Word::new(0);

pub fn prepare() {
    IS_ALONE.set(find_anywhere(c"__libc_single_threaded"));
}

/// For a few instructions' work.
pub struct Lock<'a>(&'a Word);

impl Lock<'_> {
    #[inline]
    pub fn take(word: &Word) -> Lock<'_> {
        if !word.exchange(0, 1) {
            wait_for(word);
        }
        Lock(word)
    }

    /// For use in a `Visit`, which keeps signal handlers out. An exchange would wait for all of the program's
    /// cache misses, so one thread alone makes none, as in the C library's own `malloc`.
    #[inline]
    pub fn against_threads(word: &Word) -> Option<Lock<'_>> {
        // SAFETY: the C library is never unloaded.
        let flag = unsafe { (IS_ALONE.get() as *const AtomicU8).as_ref() };
        flag.is_none_or(|flag| flag.load(Relaxed) == 0).then(|| Lock::take(word))
    }
}

impl Drop for Lock<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.set(0);
    }
}

#[cold]
#[inline(never)]
fn wait_for(word: &Word) {
    for round in 0..SPINS + YIELDS + NAPS {
        if round < SPINS {
            // Long pauses let the holder keep the cache line for several turns.
            (0..=round).for_each(|_| core::hint::spin_loop());
        } else if round < SPINS + YIELDS {
            kernel::yield_core();
        } else {
            kernel::nap();
        }
        if word.get() == 0 && word.exchange(0, 1) {
            return;
        }
    }
}
