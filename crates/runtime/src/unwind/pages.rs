//! Asks the kernel whether memory can be read.

use vesper_bare::system::{self, Errno};
use vesper_protocol::area::Word;

pub const PAGE: u64 = system::PAGE as u64;

const EFAULT: Errno = Errno(14);
const EINVAL: Errno = Errno(22);

/// An emulator or a seccomp filter may answer without looking. Then nothing counts as readable.
static IS_ANSWER_TRUE: Word = Word::new(0);

/// One stretch of whole pages that has been found readable.
#[derive(Default)]
pub struct Pages {
    pub start: u64,
    pub end: u64,
}

pub fn prepare() {
    const KERNELS_OWN: u64 = 1 << 63;
    IS_ANSWER_TRUE.set((try_page(KERNELS_OWN) == Err(EFAULT)).into());
}

/// The kernel copies the signal set in before it rejects the operation, and changes nothing.
fn try_page(page: u64) -> Result<usize, Errno> {
    const RT_SIGPROCMASK: usize = 14;
    const NO_OPERATION: usize = usize::MAX;
    // SAFETY: it reads at most a word, and reports a bad address.
    unsafe { system::call(RT_SIGPROCMASK, [NO_OPERATION, page as usize, 0, size_of::<u64>()]) }
}

impl Pages {
    pub fn read<const N: usize>(&mut self, address: u64) -> Option<[u8; N]> {
        // SAFETY: the bytes are readable. They belong to no object that Rust knows of.
        self.hold(address, N as u64).then(|| unsafe { (address as *const [u8; N]).read() })
    }

    /// Whether the bytes are readable. If they lie outside the stretch, it moves to them.
    pub fn hold(&mut self, address: u64, size: u64) -> bool {
        let Some(end) = address.checked_add(size) else { return false };
        if !(self.start..=self.end).contains(&address) {
            self.start = address & !(PAGE - 1);
            self.end = self.start;
        }
        end <= self.end || self.grow_to(end)
    }

    #[inline(never)]
    pub fn grow_to(&mut self, end: u64) -> bool {
        while self.end < end && IS_ANSWER_TRUE.get() != 0 && try_page(self.end) == Err(EINVAL) {
            self.end += PAGE;
        }
        end <= self.end
    }
}
