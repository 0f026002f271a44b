//! A hook may run on a small stack: a signal's, a fiber's, or the last page of a thread's. Whatever needs more than
//! a few words there, as unwinding and joining do, is done on a spare stack.

use core::ffi::c_int;
use core::ops::Range;

use vesper_bare::system::PAGE;

use super::{Next, locals, x86_64};
use crate::unwind::{self, Position};

pub const SPARE_SIZE: usize = 32 << 10;
/// More than any hook takes.
const NEEDED: u64 = 2 << 10;

pub static SIGALTSTACK: Next = Next::new(c"sigaltstack");

/// The part of a thread's own stack that has enough beneath it. All zero is none.
pub struct Room {
    start: u64,
    size: u64,
    /// The start of the stretch that it was worked out from.
    basis: u64,
}

impl Room {
    pub const NONE: Room = Room { start: 0, size: 0, basis: 0 };

    #[inline(always)]
    pub fn holds(&self, sp: u64) -> bool {
        let [start, size] = &locals().signal_stack;
        sp.wrapping_sub(self.start) < self.size && sp.wrapping_sub(start.get()) >= size.get()
    }

    /// `own` is what has been seen of the thread's stack. A guard page may come next.
    pub fn follow(&mut self, own: Range<u64>) {
        if own.start != self.basis && !own.is_empty() {
            let start = own.start + if unwind::is_readable(own.start - PAGE as u64) { 0 } else { NEEDED };
            *self = Room { start, size: own.end.saturating_sub(start), basis: own.start };
        }
    }
}

/// Runs `work` on a spare stack, with signals held. It gets the place where the caller's stack was left.
#[inline(always)]
pub fn aside<T, F: FnOnce(Position) -> Option<T>>(work: F) -> Option<T> {
    type Job<T, F> = (Option<F>, Option<T>);
    extern "C" fn run<T, F: FnOnce(Position) -> Option<T>>(job: u64, ip: u64, sp: u64, fp: u64) -> u64 {
        // SAFETY: it is the job below.
        let (work, result) = unsafe { &mut *(job as *mut Job<T, F>) };
        *result = work.take().and_then(|work| work(Position { ip, sp, fp }));
        0
    }
    let mut job: Job<T, F> = (Some(work), None);
    x86_64::call_aside(&raw mut job as u64, run::<T, F>);
    job.1
}

/// A signal's stack may be an array inside the thread's own.
#[unsafe(no_mangle)]
unsafe extern "C" fn vesper_hook_sigaltstack(new: *const [u64; 3], old: u64) -> c_int {
    const SS_DISABLE: u64 = 2;
    // SAFETY: it is the function of that name, and the kernel has read the `stack_t` if it succeeds.
    unsafe {
        let status = SIGALTSTACK.get::<extern "C" fn(*const [u64; 3], u64) -> c_int>()(new, old);
        if status == 0 && !new.is_null() {
            let [start, flags, size] = new.read_unaligned();
            locals().signal_stack[0].set(start);
            locals().signal_stack[1].set(if flags & SS_DISABLE == 0 { size } else { 0 });
        }
        status
    }
}
