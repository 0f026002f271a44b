//! The page by which a monitor reaches a process that is not asking anything of it.
//!
//! It is a System V segment that is marked for removal. So it needs no file, descriptor, thread or signal, a
//! monitor can find it in `/proc/sysvipc/shm`, and it goes with the last process that has it. A forked child
//! shares its parent's.

use core::sync::atomic::AtomicU64;

use crate::area::{Word, ticks};
use crate::message::{LONGEST_NAME, LONGEST_SESSION_NAME};

/// Odd, so that a monitor need not look into other programs' segments.
pub const DOORBELL_SIZE: usize = 3461;
/// Changes whenever [`Doorbell`] does, since monitors of any version look at all of a user's.
pub const DOORBELL_MAGIC: u64 = u64::from_le_bytes(*b"vesperD2");

#[repr(C)]
pub struct Doorbell {
    /// Probes run unless it is zero. Each opening raises it, so that a monitor's closing cannot undo one unseen.
    pub gate: Word,
    /// When it moves, the process leaves its session, and joins the minder's if there is one.
    pub rings: Word,
    pub magic: Word,
    /// When it was made, in ticks. It tells this one from another with its id in another namespace.
    pub birth: Word,
    pub opened_at: Word,
    /// How many threads need the gate open, whatever the switches say.
    pub holds: Word,
    /// Set by a process that has waited for the monitor in vain, and cleared by the monitor.
    pub is_minder_silent: Word,
    /// How many seccomp filters it had when it first asked for a session, and survived that.
    pub filters: Word,
    /// The name of the session that it waits for. Empty if the environment binds it to one monitor.
    pub wanted: [Word; LONGEST_SESSION_NAME / 8],
    /// The socket of the monitor that minds the gate, or empty.
    pub minder: [Word; LONGEST_NAME / 8],
}

impl Doorbell {
    pub fn new(memory: &[AtomicU64]) -> Option<&Doorbell> {
        // SAFETY: it lies within `memory`, and holds only atomic words.
        (size_of_val(memory) >= size_of::<Doorbell>()).then(|| unsafe { &*memory.as_ptr().cast() })
    }

    pub fn open(&self) {
        if self.gate.get() == 0 {
            self.opened_at.set(ticks());
        }
        self.gate.increment();
    }
}

/// It is cut to fit, and padded with zeros.
pub fn write_text(words: &[Word], text: &[u8]) {
    let mut bytes = text.iter().copied();
    for word in words {
        word.set(u64::from_ne_bytes(core::array::from_fn(|_| bytes.next().unwrap_or(0))));
    }
}

pub fn read_text(words: &[Word]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.get().to_ne_bytes()).take_while(|&byte| byte != 0)
}
