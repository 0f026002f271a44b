# What the preloaded libraries share. Each takes the place of some of the C library's functions, and leads them to the
# runtime. A hook is one jump, so the arguments and the return address are the caller's own.
    .intel_syntax noprefix
    .text

.macro begin name
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro finish name, target
    jmp [rip + vesper_hook_\target@GOTPCREL]
    .cfi_endproc
    .size \name, . - \name
.endm

.macro hook name, target
    begin \name
    finish \name, \target
.endm

# The library is linked with `-z initfirst`, so this runs before any constructor.
.macro initialiser name
    .section .init_array, "aw"
    .p2align 3
    .quad \name
.endm

.irp name, dlopen, dlmopen, dlclose, mlockall, setrlimit, prlimit, sigaltstack
    hook \name, \name
.endr
    hook setrlimit64, setrlimit
    hook prlimit64, prlimit

# AddressSanitizer refuses to start behind a preloaded library, unless it is told not to mind.
    .globl __asan_default_options
    .type __asan_default_options, @function
__asan_default_options:
    lea rax, [rip + 1f]
    ret
    .section .rodata
1:  .asciz "verify_asan_link_order=0"

    .section .note.GNU-stack, "", @progbits
    .text
