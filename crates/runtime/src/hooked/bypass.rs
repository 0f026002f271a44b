//! A library that is loaded with `RTLD_DEEPBIND`, or into another namespace, binds past the hooks. The profile must
//! say so.

use vesper_protocol::area::Word;

use super::Next;

const RTLD_NOLOAD: u32 = 4;
const RTLD_DEEPBIND: u32 = 8;

static DLOPEN: Next = Next::new(c"dlopen");
static DLMOPEN: Next = Next::new(c"dlmopen");
/// It holds for forks, and for later sessions.
pub static IS_BYPASSED: Word = Word::new(0);

pub fn find_all() {
    [&DLOPEN, &DLMOPEN].into_iter().for_each(|next| _ = next.find());
}

fn note(is_bypassing: bool, real: &Next) -> u64 {
    if is_bypassing {
        IS_BYPASSED.set(1);
        super::current().inspect(|(tallies, _)| tallies.header.is_bypassed.set(1));
    }
    // SAFETY: an address is a word.
    unsafe { real.get() }
}

extern "C" fn before_dlopen(file: u64, flags: u32) -> u64 {
    note(file != 0 && flags & (RTLD_DEEPBIND | RTLD_NOLOAD) == RTLD_DEEPBIND, &DLOPEN)
}

extern "C" fn before_dlmopen(namespace: u64, _file: u64, flags: u32) -> u64 {
    note(flags & RTLD_NOLOAD == 0 && (namespace != 0 || flags & RTLD_DEEPBIND != 0), &DLMOPEN)
}

/// The real function is reached by a jump, since it takes the search path from its return address.
macro_rules! hook {
    ($name:ident, $before:ident) => {
        #[cfg(target_arch = "x86_64")]
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                ".irp argument, rdi, rsi, rdx; push \\argument; .cfi_adjust_cfa_offset 8; .endr",
                "call {before}",
                ".irp argument, rdx, rsi, rdi; pop \\argument; .cfi_adjust_cfa_offset -8; .endr",
                "jmp rax",
                ".cfi_endproc",
                before = sym $before,
            )
        }
    };
}

hook!(vesper_hook_dlopen, before_dlopen);
hook!(vesper_hook_dlmopen, before_dlmopen);
