//! What hooks on the C library share: the memory that they record in, and a site there for the caller's stack.
//!
//! | Module | Job |
//! |---|---|
//! | `visit` | A thread's state, and whether it is switched on |
//! | `paths` | Interning frames and sites |
//! | `loads` | Libraries that come and go |
//! | `bypass` | Libraries that bind past the hooks |
//! | `limits` | Giving addresses back to a program that limits its own |
//! | `room` | A spare stack, for a hook that runs on a small one |
//! | `next` | The functions that hooks stand in for |
//! | `lock`, `growing` | A lock and an array that need no C library |

mod bypass;
mod growing;
mod limits;
mod loads;
mod lock;
mod next;
mod paths;
mod room;
mod visit;
mod x86_64;

use core::ffi::{c_char, c_int};
use core::sync::atomic::AtomicU64;

use vesper_protocol::area::{Word, ticks};
use vesper_protocol::message::Kind;
use vesper_protocol::tallies::Tallies;

pub use self::growing::{Growing, List};
pub use self::loads::of as load_of;
pub use self::lock::{IS_ALONE, Lock};
pub use self::next::{Next, find_anywhere};
pub use self::paths::intern;
pub use self::visit::Visit;
pub(crate) use self::x86_64::told_its_caller;
pub use self::x86_64::{Caller, call_aside, locals};
use crate::session::{self, Session};
use crate::x86_64::PROCESS;
use crate::{clr, exports, heap, kernel, locking, locks, unwind};

/// Written only while [`PROCESS`] has no stamp for it.
static mut TALLIES: Option<Tallies<'static>> = None;
/// The start and the size of that.
static MAPPED: [Word; 2] = [const { Word::new(0) }; 2];
/// The process that last asked for it, by its birth, and the session, by its start.
static ASKED: [Word; 2] = [const { Word::new(0) }; 2];

unsafe extern "C" {
    static mut environ: *const *const c_char;
}

/// False in a program with a sanitizer, whose interceptors are not ready yet, and which wants its callers unchanged.
///
/// # Safety
/// Call it from an initialiser, with the environment that the loader passed to that.
pub unsafe fn prepare(environment: *const *const c_char) -> bool {
    limits::find_all();
    bypass::find_all();
    room::SIGALTSTACK.find();
    if x86_64::has_sanitizer() {
        return false;
    }
    // SAFETY: there is one thread. The C library's own initialiser, which has yet to run, sets the same value.
    unsafe {
        if environ.is_null() {
            environ = environment;
        }
    }
    exports::first();
    lock::prepare();
    prepare_stacks();
    true
}

/// From an initialiser, before the program can install a filter that kills it for opening a socket. False in
/// .NET's host, where native hooks would see little but the runtime's own doings.
pub fn join_at_start() -> bool {
    join();
    current().is_none_or(|(tallies, _)| tallies.header.is_managed.get() == 0)
}

/// Notes what is loaded by now.
pub fn prepare_stacks() {
    unwind::prepare();
    loads::prepare();
}

/// With a stamp that tells it from any other. `None` in a forked child that has yet to join.
#[inline]
pub fn current() -> Option<(&'static Tallies<'static>, u64)> {
    let stamp = Some(PROCESS.tallies.get()).filter(|&stamp| stamp != 0)?;
    // SAFETY: it is at rest while there is a stamp.
    Some((unsafe { (*core::ptr::addr_of!(TALLIES)).as_ref() }?, stamp))
}

pub fn is_tallies(start: u64) -> bool {
    limits::pieces().any(|piece| piece.start == start)
}

/// Joins or leaves, if that is due. A process asks each session once.
#[cold]
#[inline(never)]
pub fn join() -> Option<Session> {
    let session = if session::is_due() { room::aside(|_| Session::get()) } else { Session::joined() };
    let Some(session) = session else {
        PROCESS.tallies.set(0);
        note_lost_child();
        return None;
    };
    let asker = [PROCESS.born.get(), session.board.started.get()];
    let is_new = || ASKED.each_ref().map(Word::get) != asker;
    if is_new() && session::is_own_process() {
        let ask = || {
            if is_new() {
                PROCESS.tallies.set(0);
                if clr::memory::is_asked_for() {
                    session::ask((Kind::Memory, 0), &[]);
                }
                map().or_else(note_lost_child);
                ASKED.iter().zip(asker).for_each(|(word, value)| word.set(value));
            }
            Some(())
        };
        room::aside(|_| session::exclusively(ask));
    }
    Some(session)
}

/// It still has its parent's tallies.
fn is_new_fork() -> bool {
    MAPPED[0].get() != 0 && ASKED[0].get() != PROCESS.born.get()
}

fn note_lost_child() -> Option<()> {
    // SAFETY: it is written only by a process that has joined.
    let parents = unsafe { (*core::ptr::addr_of!(TALLIES)).as_ref() }.filter(|_| is_new_fork())?;
    parents.header.missed.increment();
    None
}

fn map() -> Option<()> {
    let reply = session::ask((Kind::Tallies, loads::latest().into()), &[(ASKED[0].get() == 0).into()])?;
    // SAFETY: it has the size that the monitor states. In a fork, no thread has been in the parent's tallies. Those
    // of an earlier session stay, since one may be.
    unsafe {
        let size = reply.value as usize;
        let start = kernel::map_shared(&reply.descriptor?, size, None)?;
        if is_new_fork() {
            limits::pieces().for_each(|piece| kernel::unmap(piece.start, (piece.end - piece.start) as usize));
            TALLIES = None;
        }
        MAPPED.iter().zip([start, size as u64]).for_each(|(word, value)| word.set(value));
        let tallies = Tallies::new(core::slice::from_raw_parts(start as *const AtomicU64, size / 8))?;
        limits::ROOM.set(tallies.sites.len() as u64);
        // Its profiler would take a lock's sums for a heap's.
        (!tallies.is_for_locks() || !clr::memory::is_asked_for()).then_some(())?;
        tallies.header.is_bypassed.set(bypass::IS_BYPASSED.get());
        heap::begin(&tallies);
        locks::forget_all();
        TALLIES = Some(tallies);
    }
    PROCESS.tallies.set(ticks());
    Some(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vesper_hook_mlockall(flags: c_int) -> c_int {
    static REAL: Next = Next::new(c"mlockall");
    // SAFETY: it is the function of that name.
    locking::lock_all(flags, unsafe { REAL.get() })
}
