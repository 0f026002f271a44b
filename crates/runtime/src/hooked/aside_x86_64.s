# vesper_aside(data, work): calls work(data, ip, sp, fp) on a spare stack, and returns its rax. The last three are a
# position in this function's own frame, from which the caller's stack can be unwound.
#
# It is an ordinary C function that takes two words of the caller's stack. Signals are held meanwhile: the kernel tells
# by rsp whether a sigaltstack is in use, and would put a second handler over the first. Where they cannot be held, or
# there is no memory, the work is done in place.
    .pushsection .text
    .p2align 4
    .globl vesper_aside
    .hidden vesper_aside
    .type vesper_aside, @function
vesper_aside:
    .cfi_startproc
    push rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    mov rbp, rsp
    .cfi_def_cfa_register rbp
    movq xmm0, rdi
    movq xmm1, rsi

    mov rax, {HELD}
    push rax
    mov eax, 14                     # rt_sigprocmask, which reads the new set before it writes the old
    xor edi, edi                    # SIG_BLOCK
    mov rsi, rsp
    mov rdx, rsp
    mov r10d, 8
    syscall
    test rax, rax
    jz 1f
    mov rsp, rbp
    call 8f
    jmp 7f

    # The thread's own spare is taken, so that a nested call maps another.
1:  mov r8, [rip + vesper_hook_locals@gottpoff]
    mov rax, fs:[r8 + {SPARE}]
    test rax, rax
    jz 2f
    mov qword ptr fs:[r8 + {SPARE}], 0
    mov rsp, rax
    call 8f
    mov r8, [rip + vesper_hook_locals@gottpoff]
    mov fs:[r8 + {SPARE}], rsp
    lea rsp, [rbp - 8]
    mov r9, rax
    jmp 6f

2:  mov eax, 9                      # mmap
    mov esi, {SPARE_SIZE}
    mov edx, 3                      # PROT_READ | PROT_WRITE
    mov r10d, 0x22                  # MAP_PRIVATE | MAP_ANONYMOUS
    mov r8, -1
    xor r9d, r9d
    syscall
    test rax, rax
    js 3f
    lea rsp, [rax + {SPARE_SIZE}]
    call 8f
    mov r9, rax
    lea rdi, [rsp - {SPARE_SIZE}]
    lea rsp, [rbp - 8]
    mov eax, 11                     # munmap
    mov esi, {SPARE_SIZE}
    syscall
    jmp 6f

3:  push rax
    call 8f
    mov r9, rax
6:  mov eax, 14
    mov edi, 2                      # SIG_SETMASK
    lea rsi, [rbp - 8]
    xor edx, edx
    mov r10d, 8
    syscall
    mov rax, r9
7:  leave
    .cfi_remember_state
    .cfi_def_cfa rsp, 8
    .cfi_restore rbp
    ret
    .cfi_restore_state

8:  movq rdi, xmm0
    lea rsi, [rip + 8b + 1]         # As a return address, it goes by the byte before it
    mov rdx, rbp
    mov rcx, rbp
    movq rax, xmm1
    jmp rax
    .cfi_endproc
    .size vesper_aside, . - vesper_aside
    .popsection
