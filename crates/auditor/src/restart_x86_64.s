// Runs the loader from its start. Never returns.
//   rdi  the process's first stack pointer
//   rsi  _dl_start, which loads and relocates everything, and returns the program's entry point in rax
//   rdx  _dl_start_user, which takes that, runs the initialisers, and jumps to it
//   rcx  pairs of an address and the word to put there between the two, up to a zero address
    .section .text.vesper_restart, "ax", @progbits
    .globl vesper_restart
    .hidden vesper_restart
    .type vesper_restart, @function
vesper_restart:
    .cfi_startproc
    .cfi_undefined rip
    mov rsp, rdi
    mov r12, rdx
    mov r13, rcx
    xor ebp, ebp
    call rsi
    jmp 2f
1:  mov rdx, [r13 + 8]
    mov [rcx], rdx
    add r13, 16
2:  mov rcx, [r13]
    test rcx, rcx
    jnz 1b
    jmp r12
    .cfi_endproc
    .text
