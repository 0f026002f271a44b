//! Waits that look alike to the kernel, told apart by the library functions that make them.

use vesper_profile::Wait;
use vesper_spec::Outline;

use crate::Function;

/// How far up a stack the function that names a wait may be, with inlined ones counted.
pub(crate) const REACH: usize = 24;

/// Parts of functions' paths. An earlier row wins, since locks and sleeps are often built on conditions.
#[rustfmt::skip]
const NAMES: [(Wait, &[&str]); 5] = [
    (Wait::Lock, &[
        "pthread_mutex_", "pthread_rwlock_", "__cxa_guard_acquire",
        "::lock_contended", "::read_contended", "::write_contended",
        "::RawMutex::lock_slow", "::RawRwLock::lock_", "::RawRwLock::wait_for_readers",
        "System.Threading.Monitor.Enter", "System.Threading.Monitor.ReliableEnter",
        "System.Threading.Monitor.TryEnter", "System.Threading.Lock.", "System.Threading.ReaderWriterLockSlim.",
        "take_gil", "runtime.lock2",
    ]),
    (Wait::Join, &[
        "pthread_join", "pthread_clockjoin", "pthread_timedjoin", "thrd_join", "::thread::join", "::Thread::join",
        "System.Threading.Thread.Join",
    ]),
    (Wait::Child, &["System.Diagnostics.Process.WaitForExit"]),
    (Wait::Sleep, &["nanosleep", "System.Threading.Thread.Sleep"]),
    (Wait::Condition, &[
        "pthread_cond_", "pthread_barrier_wait", "sem_wait", "sem_timedwait", "sem_clockwait",
        "::condition_variable::", "::__atomic_futex_unsigned", "::Condvar::wait", "::park", "::mpmc::",
        "runtime.notesleep", "runtime.notetsleep",
    ]),
];

/// Whether the sampler may have known too little. A call that was restarted has lost its number.
pub(crate) fn is_vague(wait: Wait) -> bool {
    matches!(wait, Wait::Thread | Wait::Other)
}

/// Remembers which row of [`NAMES`] each function is in.
pub(crate) struct Namer(Vec<Option<Option<usize>>>);

impl Namer {
    pub fn new(functions: usize) -> Namer {
        Namer(vec![None; functions])
    }

    /// `callers` are innermost first.
    pub fn wait<'a>(&mut self, callers: impl Iterator<Item = &'a Function<'a>>) -> Option<Wait> {
        // Without lines, a downloaded package counts as the user's code.
        let library = callers.take(REACH).take_while(|caller| !(caller.is_mine() && caller.file.is_some()));
        let rows = library.filter_map(|caller| {
            *self.0[caller.id as usize].get_or_insert_with(|| {
                let path = Outline::of(&caller.name).path;
                NAMES.iter().position(|(_, parts)| parts.iter().any(|part| path.contains(part)))
            })
        });
        rows.min().map(|row| NAMES[row].0)
    }
}
