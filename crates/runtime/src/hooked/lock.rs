use vesper_protocol::area::Word;

use crate::kernel;

const SPINS: u32 = 40;
const YIELDS: u32 = 50;
/// A signal handler may have jumped out of a hook. So after these, of a millisecond each, the lock is taken anyway.
const NAPS: u32 = 3000;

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
