use core::ffi::c_long;

use vesper_protocol::locks::Kind;

use super::{Wait, errno, is_hooked, releasing};
use crate::hooked::Next;

const FUTEX: u64 = 202;
const WAITS: [u32; 2] = [0, 9];
const WAKES: [u32; 2] = [1, 10];
/// Less the flags for a private futex and for the clock.
const OPERATION_BITS: u32 = 0x7f;
/// `EINTR` and `ETIMEDOUT`. After any other error the thread has not slept.
const ENDS_OF_SLEEP: [i32; 2] = [4, 110];

static SYSCALL: Next = Next::new(c"syscall");

pub fn prepare() {
    SYSCALL.find();
}

/// Any other call must be reached by a jump, since `clone` returns on another stack. It changes only `rax`.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn vesper_hook_syscall() {
    core::arch::naked_asm!(
        ".cfi_startproc",
        "cmp rdi, {FUTEX}",
        "je {watched}",
        "mov rax, [rip + {SYSCALL} + {ADDRESS}]",
        "test rax, rax",
        "jz {watched}",
        "jmp rax",
        ".cfi_endproc",
        FUTEX = const FUTEX,
        ADDRESS = const core::mem::offset_of!(Next, address),
        SYSCALL = sym SYSCALL,
        watched = sym watched,
    )
}

extern "C" fn watched(number: u64, address: u64, operation: u64, a: u64, b: u64, c: u64, d: u64) -> c_long {
    // SAFETY: it is the function of that name, which takes six words after the number whether they were given or not.
    let real = || unsafe {
        SYSCALL.get::<unsafe extern "C" fn(u64, ...) -> c_long>()(number, address, operation, a, b, c, d)
    };
    match operation as u32 & OPERATION_BITS {
        _ if number != FUTEX || !is_hooked() => real(),
        operation if WAKES.contains(&operation) => releasing(address, real),
        operation if WAITS.contains(&operation) => {
            let wait = Wait::begin(Kind::Futex, address, 0);
            let status = real();
            wait.end(status == 0 || ENDS_OF_SLEEP.contains(&errno()));
            status
        }
        _ => real(),
    }
}
