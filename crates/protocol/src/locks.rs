//! What the [tallies](crate::tallies) hold under `--method contention`.
//!
//! A site's class is the index of a [`Resource`]. A short wait is added to the site's sums. Any other goes through
//! the log, so that the monitor can divide it among slices and hold it against the switches.

use crate::area::Word;
use crate::tallies::Site;

/// What the sums of a site count.
pub const WAITS: usize = 0;
pub const WAITED_TICKS: usize = 1;
/// The time for which others had waited when the thread let go of the lock here.
pub const CAUSED_TICKS: usize = 2;

/// In the time from which a wait is owed: the monitor has taken no part of it yet.
pub const UNCOUNTED: u64 = 1;
pub const LOG_LENGTH: usize = 1 << 16;

/// The numbers are those of the profile's kinds of class.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Mutex = 4,
    ReadWriteLock = 5,
    Semaphore = 6,
    ManagedLock = 7,
    Condition = 8,
    Join = 9,
    Barrier = 10,
    /// The monitor tells what it is by the names of the functions that wait.
    Futex = 11,
}

/// One lock in a module's data, or all others that were first waited for on one path. It is written before any site
/// leads to it.
#[repr(C, align(64))]
pub struct Resource {
    pub kind: Word,
    /// Zero outside a module.
    pub address: Word,
    /// That module's, as in a node.
    pub load: Word,
    /// The innermost frame of the first wait.
    pub node: Word,
}

/// In ticks.
#[repr(C)]
pub struct LoggedWait {
    /// It is written last, and the monitor clears it.
    pub site: Word,
    pub start: Word,
    pub owed_from: Word,
    pub end: Word,
}

#[repr(C, align(64))]
pub struct LogHeader {
    /// A wait of this many ticks is logged. Zero under any other method.
    pub long_wait: Word,
    pub written: Word,
    pub read: Word,
}

impl Site {
    /// Zero unless the thread is waiting here. The monitor takes the time so far by moving it, and the thread takes
    /// the rest by clearing it, so no moment counts twice.
    pub fn owed_from(&self) -> &Word {
        &self.cohort
    }

    /// The thread that had the lock when the latest wait began, or zero.
    pub fn holder(&self) -> &Word {
        &self.sums[3]
    }
}
