//! Reads the stack. A thread's own stays mapped while it lives, so each of its pages is tried only once.

use vesper_protocol::area::Word;

use super::WORD;
use super::pages::{PAGE, Pages};

/// The pages inside a frame are tried too, up to this size, so that the known stretch has no holes.
const LARGEST_FRAME: u64 = 32 * PAGE;

pub struct Stack<'a> {
    kept: &'a [Word; 2],
    /// The start and the size of what is known of the thread's own stack, less the last word's tail.
    known: (u64, u64),
    fresh: Pages,
}

impl Stack<'_> {
    pub fn new(kept: &[Word; 2]) -> Stack<'_> {
        let (end, start) = (kept[1].get(), kept[0].get());
        Stack { kept, known: (start, end.saturating_sub(start + WORD - 1)), fresh: Pages::default() }
    }

    #[inline(always)]
    pub fn word(&mut self, address: u64) -> Option<u64> {
        let is_readable = address.wrapping_sub(self.known.0) < self.known.1 || self.try_word(address);
        // SAFETY: it is readable, and in a frame that is at rest.
        is_readable.then(|| unsafe { (address as *const u64).read_unaligned() })
    }

    /// Only from the part of the thread's own stack that has been read before.
    #[inline(always)]
    pub fn known_word(&self, address: u64) -> Option<u64> {
        // SAFETY: it is readable.
        (address.wrapping_sub(self.known.0) < self.known.1)
            .then(|| unsafe { (address as *const u64).read_unaligned() })
    }

    /// The walk has reached a frame of an earlier one, at `sp`.
    #[inline]
    pub fn extend(&mut self, sp: u64) {
        if self.fresh.end != 0 && self.known_word(sp.wrapping_sub(WORD)).is_some() {
            self.remember();
        }
    }

    /// The frames from here on may lie on another stack.
    pub fn may_change(&mut self) {
        self.fresh = Pages::default();
    }

    /// The walk has ended on the thread's own stack.
    pub fn remember(&mut self) {
        let [start, end] = self.kept;
        if end.get() == 0 {
            // The end comes last, since a signal handler may read them in between.
            start.set(self.fresh.start);
            end.set(self.fresh.end);
        } else if self.fresh.start < start.get() && self.bridge_to(start.get()) {
            start.set(self.fresh.start);
        }
    }

    #[inline(never)]
    fn try_word(&mut self, address: u64) -> bool {
        // A frame's saved `rbp` is read after its return address, and may lie on the page below.
        if address < self.fresh.start && self.fresh.start - address <= PAGE {
            let mut below = Pages::default();
            if below.hold(address, WORD) {
                self.fresh.start = below.start;
            }
            return self.fresh.start <= address;
        }
        self.bridge_to(address);
        self.fresh.hold(address, WORD)
    }

    fn bridge_to(&mut self, address: u64) -> bool {
        self.fresh.end != 0 && address <= self.fresh.end + LARGEST_FRAME && self.fresh.grow_to(address)
    }
}
