// The routines that compiled Rust calls by itself. They follow the C convention and use no vector register.
.macro routine name
    .section .text.\name, "ax", @progbits
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

routine memcpy
    mov rax, rdi
    mov rcx, rdx
    rep movsb
    ret
    .cfi_endproc

routine memmove
    mov rax, rdi
    mov rcx, rdx
    cmp rdi, rsi
    ja 2f
    rep movsb
    ret
1:  mov dl, [rsi + rcx]
    mov [rdi + rcx], dl
2:  sub rcx, 1
    jae 1b
    ret
    .cfi_endproc

routine memset
    mov r8, rdi
    mov eax, esi
    mov rcx, rdx
    rep stosb
    mov rax, r8
    ret
    .cfi_endproc

routine memcmp
    xor eax, eax
    xor r8d, r8d
1:  cmp r8, rdx
    je 2f
    movzx eax, byte ptr [rdi + r8]
    movzx ecx, byte ptr [rsi + r8]
    inc r8
    sub eax, ecx
    jz 1b
2:  ret
    .cfi_endproc

routine bcmp
    jmp memcmp
    .cfi_endproc

routine strlen
    mov rax, -1
1:  inc rax
    cmp byte ptr [rdi + rax], 0
    jne 1b
    ret
    .cfi_endproc

// The precompiled `core` names it, but nothing unwinds with it: it tells the unwinder to go on.
routine rust_eh_personality
    mov eax, 8
    ret
    .cfi_endproc

.purgem routine
.text
