//! `--method contention`: the hooks that `libvesper-locks.so` leads to.
//!
//! | Module | Job |
//! |---|---|
//! | `hooks` | The C library's functions, and how each finds out that it will have to wait |
//! | `futex` | Waits that go by `syscall`, as Rust's do |
//! | `wait` | One wait, from its start to its end |
//! | `table` | The locks that have been waited for, and the time that their holders owe |

mod futex;
mod hooks;
mod table;
mod wait;

use core::ffi::{c_char, c_int};

use vesper_protocol::area::Word;
use vesper_protocol::locks::CAUSED_TICKS;

pub use self::table::forget_all;
pub use self::wait::Wait;
use crate::hooked::{self, Visit};
use crate::unwind::Position;

static IS_HOOKED: Word = Word::new(0);
/// From a thread's locals. Both lie in the static block, which is laid out alike for every thread.
static ERRNO_OFFSET: Word = Word::new(0);

unsafe extern "C" {
    safe fn __errno_location() -> *mut c_int;
}

/// The initialiser of `libvesper-locks.so`.
#[unsafe(no_mangle)]
unsafe extern "C" fn vesper_hook_locks(
    _: c_int,
    _: *const *const c_char,
    environment: *const *const c_char,
    shortcuts: &hooks::Shortcuts,
) {
    ERRNO_OFFSET.set((__errno_location() as u64).wrapping_sub(locals_address()));
    hooks::prepare();
    futex::prepare();
    wait::prepare();
    // SAFETY: the loader calls it so.
    IS_HOOKED.set((unsafe { hooked::prepare(environment) } && hooked::join_at_start()).into());
    if is_hooked() {
        shortcuts.fill();
    }
}

#[inline(always)]
fn is_hooked() -> bool {
    IS_HOOKED.get() != 0
}

/// It spares an uncontended `sem_wait` a call.
#[inline(always)]
fn errno_place() -> *mut c_int {
    (locals_address().wrapping_add(ERRNO_OFFSET.get())) as *mut c_int
}

#[inline(always)]
fn locals_address() -> u64 {
    core::ptr::from_ref(hooked::locals()) as u64
}

#[inline(always)]
fn errno() -> c_int {
    // SAFETY: it is the thread's own.
    unsafe { *errno_place() }
}

/// Charges the caller with the time that others have waited. Its stack is taken once they are free to go on.
#[inline(always)]
fn releasing<T>(address: u64, release: impl FnOnce() -> T) -> T {
    releasing_from(None, address, release)
}

/// `left` is where the caller's stack was left for a spare one.
#[inline(always)]
fn releasing_from<T>(left: Option<&Position>, address: u64, release: impl FnOnce() -> T) -> T {
    let owed = table::settle(address);
    let outcome = release();
    if let Some((resource, ticks)) = owed {
        charge(left, resource, ticks);
    }
    outcome
}

#[inline(never)]
fn charge(left: Option<&Position>, resource: u32, ticks: u64) -> Option<()> {
    let mut visit = Visit::begin().filter(Visit::is_on)?;
    let site = match left {
        Some(&at) => visit.site_from(at, resource),
        None => visit.site(resource),
    };
    visit.tallies.sites.get(site as usize)?.sums[CAUSED_TICKS].increase(ticks);
    Some(())
}
