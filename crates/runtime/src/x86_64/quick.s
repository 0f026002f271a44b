// The probes that read no clock: all of `--timing counts`, and those of `--timing adaptive` on a path that is no longer
// timed. They hand anything else to the probes of `probes.s`, whose contract and macros they share.
//
// The offset of the thread's words comes from `vesper_process`. Where that is zero, as in a forked child, they find
// the C library's thread block instead, whose first word leads to itself, and in which nothing matches.
//
// They work in registers that are seldom live at their sites, since one that waits on the stack is late by some cycles.
// r10 is the thread, and `node` is the other.

.macro begin_quick node
    mov [rsp-16], \node
    mov [rsp-24], r10
    mov r10, [rip + vesper_process + {LOCALS_OFFSET}]
.endm

.macro end_quick node
    mov \node, [rsp-16]
    mov r10, [rsp-24]
.endm

.macro quick_opener name, kind
routine vesper_quick_\name
    begin_quick rax
    mov rax, [rip + vesper_epoch]
    add rax, [rip + vesper_doorbell + {RINGS}]
    cmp rax, fs:[r10 + {EPOCH_PASSED}]
    jne 9f
    mov r10, fs:[r10]
    test r10, r10
    jz 6f
.if \kind == {TAIL}
    mov rax, [rsp+8]
    sub rax, [r10 + {CALLER_START}]
    cmp rax, [r10 + {CALLER_SIZE}]
    jae 9f
.endif
    lea eax, [r11*8]
    and eax, {WAY_MASK} * 8
    add rax, [r10 + {CURRENT}]
    mov rax, [rax + {WAYS}]
1:  test rax, rax
    jz 9f
    cmp r11, [rax + {KEY}]
    jne 7f
    mov r11, [r10 + {CURRENT}]
.if \kind == {CALL}
    mov r11, [r11 + {FRAME}]
    add r11, 8
    cmp rsp, r11
    jae 8f
    lea r11, [rsp-8]
    mov [rax + {FRAME}], r11
.else
    cmp rsp, [r11 + {FRAME}]
    jae 8f
    mov [rax + {FRAME}], rsp
.endif
    add qword ptr [rax + {CALLS}], 1
    mov [r10 + {CURRENT}], rax
6:  mov r11, [rsp-8]
    end_quick rax
    ret
7:  cmp r11d, [rax + {KEY}]
    mov rax, [rax + {NEXT}]
    jne 1b
    jmp 9f
8:  mov r11d, [rax + {KEY}]
9:  end_quick rax
    jmp vesper_adaptive_\name
    .cfi_endproc
.endm

// The two that close a call need not look at the epoch: they give no count and no time, so the next probe can.
.macro find_current node, otherwise
    begin_quick \node
    mov r10, fs:[r10]
    test r10, r10
    jz \otherwise
    mov \node, [r10 + {CURRENT}]
.endm

.macro pop_untimed node, otherwise
    cmp dword ptr [\node + {KEY} + 4], 0
    jne \otherwise
    mov \node, [\node + {PARENT}]
    mov [r10 + {CURRENT}], \node
.endm

// The range ends in `hooks.s`.
.globl vesper_quick_start, vesper_quick_end
.hidden vesper_quick_start, vesper_quick_end
.balign 64
vesper_quick_start:
quick_opener enter, {ENTER}

.balign 64
routine vesper_quick_leave
    find_current r11, 9f
    cmp rsp, [r11 + {FRAME}]
    jne 9f
    pop_untimed r11, 9f
    end_quick r11
    ret
9:  end_quick r11
    jmp vesper_adaptive_leave
    .cfi_endproc

quick_opener call, {CALL}
quick_opener tail, {TAIL}

routine vesper_quick_resume
    find_current r9, 9f
    sub r11, 8
    cmp r11, [r9 + {FRAME}]
    je 1f
    mov [rsp-32], r11
    lea r11, [rsp-8]
    cmp r11, [r9 + {FRAME}]
    jne 8f
    pop_untimed r9, 8f
1:  mov r11, [rsp-8]
    end_quick r9
    ret
8:  mov r11, [rsp-32]
    add r11, 8
9:  end_quick r9
    jmp vesper_adaptive_resume
    .cfi_endproc
