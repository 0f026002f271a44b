use core::arch::{asm, global_asm};
use core::ops::Range;

use vesper_protocol::area::Word;

use crate::unwind::Position;

/// Each thread's own words.
#[repr(C)]
pub struct Locals {
    /// The bytes that it may allocate before its next sample. Zero unless allocations are sampled.
    pub allowance: Word,
    /// How many of its allocations have been looked at. It shows that one hook has called another.
    pub turns: Word,
    pub(super) state: Word,
    pub(super) is_busy: Word,
    /// The top of its spare stack, or zero if it has none or is using it.
    pub(super) spare: Word,
    /// The start and the size of its `sigaltstack`.
    pub(super) signal_stack: [Word; 2],
}

global_asm!(
    ".pushsection .tbss, \"awT\", @nobits",
    ".p2align 3",
    ".globl vesper_hook_locals",
    ".hidden vesper_hook_locals",
    "vesper_hook_locals: .zero {SIZE}",
    ".popsection",
    SIZE = const size_of::<Locals>(),
);

global_asm!(
    include_str!("aside_x86_64.s"),
    HELD = const crate::kernel::SignalsHeld::SET as i64,
    SPARE = const core::mem::offset_of!(Locals, spare),
    SPARE_SIZE = const super::room::SPARE_SIZE,
);

// SAFETY: it is defined above, and only calls `work`.
unsafe extern "C" {
    #[link_name = "vesper_aside"]
    pub safe fn call_aside(data: u64, work: extern "C" fn(u64, u64, u64, u64) -> u64) -> u64;
}

/// They must not be handed to another thread.
#[inline(always)]
pub fn locals() -> &'static Locals {
    let locals: *const Locals;
    // SAFETY: `fs:0` is the thread pointer, and the loader gave the block its offset from there.
    unsafe {
        asm!("mov {0}, [rip + vesper_hook_locals@gottpoff]", "add {0}, fs:[0]", out(reg) locals, options(pure, nomem, nostack));
        &*locals
    }
}

#[inline(always)]
pub fn here() -> Position {
    let (ip, sp, fp);
    // SAFETY: it only reads registers. The outputs are named, so that none is `rbp`.
    unsafe {
        asm!("lea rax, [rip]", "mov rcx, rsp", "mov rdx, rbp", out("rax") ip, out("rcx") sp, out("rdx") fp, options(nomem, nostack));
    }
    Position { ip, sp, fp }
}

/// Who called a hook. As an argument it takes a vector register and the next of the others.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Caller {
    return_address: *const u64,
    fp: f64,
}

impl Caller {
    #[inline(always)]
    pub fn position(self) -> Position {
        // SAFETY: only `told_its_caller` makes one, for a call that is still open.
        let ip = unsafe { *self.return_address };
        Position { ip, sp: self.return_address.wrapping_add(1) as u64, fp: self.fp.to_bits() }
    }
}

/// Calls `$work`, a C function of five words and a [`Caller`], with those words. An unwinding that starts at the
/// caller is spared the hook's own frames, which are two of the four or five that are new in most stacks.
macro_rules! told_its_caller {
    ($work:ident($($argument:expr),*)) => {{
        const _: extern "C" fn(u64, u64, u64, &Next, u64, Caller) -> u64 = $work;
        #[unsafe(naked)]
        extern "C" fn enter(_: u64, _: u64, _: u64, _: &Next, _: u64) -> u64 {
            core::arch::naked_asm!(
                ".cfi_startproc; mov r9, rsp; movq xmm0, rbp; jmp {}; .cfi_endproc",
                sym $work,
            )
        }
        enter($($argument),*)
    }};
}
pub(crate) use told_its_caller;

/// It takes in all of the runtime's code.
#[inline(always)]
pub fn own_addresses() -> Range<u64> {
    let (start, end);
    // SAFETY: it only computes addresses, which the linker gives.
    unsafe {
        asm!(
            "lea {}, [rip + __ehdr_start]",
            "lea {}, [rip + _DYNAMIC]",
            out(reg) start, out(reg) end, options(pure, nomem, nostack),
        );
    }
    start..end
}

/// Every sanitizer with an allocator of its own exports this function.
pub fn has_sanitizer() -> bool {
    crate::x86_64::is_linked!("__sanitizer_get_allocated_size")
}
