use vesper_kernel::{Pid, memory};
use vesper_unwind::{Memory, StackCopy};

const FIRST_WINDOW: usize = 8 << 10;
const LARGEST_WINDOW: usize = 256 << 10;
/// A frame's saved registers lie a little under the word that is asked for first.
const LOOK_BACK: u64 = 128;

/// The memory of a thread that is not running, read in windows that grow as the unwinder climbs.
pub struct LiveMemory<'a> {
    tid: Pid,
    buffer: &'a mut Vec<u8>,
    start: u64,
    length: usize,
    next_window: usize,
}

impl<'a> LiveMemory<'a> {
    pub fn new(tid: Pid, buffer: &'a mut Vec<u8>) -> LiveMemory<'a> {
        buffer.resize(LARGEST_WINDOW, 0);
        LiveMemory { tid, buffer, start: 0, length: 0, next_window: FIRST_WINDOW }
    }

    #[inline]
    fn cached(&self, address: u64) -> Option<u64> {
        StackCopy { start: self.start, bytes: &self.buffer[..self.length] }.read(address)
    }

    #[cold]
    fn fetch(&mut self, address: u64) -> Option<u64> {
        // Not into the page below, which may be a guard.
        self.start = address.saturating_sub(LOOK_BACK).max(address & !0xfff);
        self.length = memory::read(self.tid, self.start, &mut self.buffer[..self.next_window]);
        self.next_window = (self.next_window * 4).min(LARGEST_WINDOW);
        self.cached(address)
    }
}

impl Memory for LiveMemory<'_> {
    #[inline]
    fn read(&mut self, address: u64) -> Option<u64> {
        self.cached(address).or_else(|| self.fetch(address))
    }
}
