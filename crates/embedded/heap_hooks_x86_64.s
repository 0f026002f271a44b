# libvesper-heap.so: takes the place of the allocator's functions, and leads each to the runtime.
# Each is one jump, so the arguments and the return address are the caller's own.
    .intel_syntax noprefix
    .text

.macro hook name, target
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
    jmp [rip + vesper_hook_\target@GOTPCREL]
    .cfi_endproc
    .size \name, . - \name
.endm

.irp name, malloc, calloc, realloc, free, memalign, aligned_alloc, posix_memalign, valloc, pvalloc
    hook \name, \name
.endr
.irp name, mmap, munmap, mremap, dlclose, mlockall, setrlimit, prlimit
    hook \name, \name
.endr
    hook mmap64, mmap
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

# The library is linked with `-z initfirst`, so this runs before any constructor can allocate.
    .section .init_array, "aw"
    .p2align 3
    .quad vesper_hook_heap

    .section .note.GNU-stack, "", @progbits
