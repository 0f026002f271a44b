//! The kernel's copy of a stack stops at the first page that was never touched, as in a large buffer that
//! is mostly unused. Reading such a page maps the shared page of zeros there, which costs the target no
//! memory, and later copies pass over it.

use vesper_kernel::perf::STACK_COPY;
use vesper_kernel::{Pid, memory, proc};

/// The kernel starts a program with a little more stack than this.
const FIRST_STACK: usize = 120 << 10;

pub fn fill_first_stack(pid: Pid) {
    if let Some(top) = proc::auxiliary_value(pid, libc::AT_RANDOM) {
        memory::read_to_vec(pid, top.wrapping_sub(FIRST_STACK as u64), FIRST_STACK);
    }
}

/// For a copy from `start` that ended after `length` bytes.
pub fn fill_after(tid: Pid, start: u64, length: usize) {
    memory::read_to_vec(tid, start.wrapping_add(length as u64), (STACK_COPY as usize).saturating_sub(length));
}
