// What .NET's JIT calls at the start and at the end of a managed method. They work on the nodes as the probes do, whose
// macros they share, and also keep the thread's stack of open managed calls, whether or not it is recorded.
//
//          Key   Caller's rsp   Free
// enter    r14   r15            rax, r10, r11
// leave    rdi   rsi            rdi, r8 to r11      It is the hook for a tail call too.
//
// The caller's rsp less 16 is the frame that a probe would give the same call. The slow path expects the stack of open
// calls as it was before the hook.

.macro check_epoch locals, scratch, otherwise
    mov \scratch, [rip + vesper_epoch]
    add \scratch, [rip + vesper_doorbell + {RINGS}]
    cmp \scratch, fs:[\locals + {EPOCH_PASSED}]
    jne \otherwise
.endm

.macro pop_call
    sub r8, 16
    mov fs:[r10 + {TOP}], r8
.endm

.macro pop_and_return
    pop_call
    return
.endm

.balign 64
routine vesper_hook_enter
    test r14d, {IMPORT}
    jnz 5f
1:  mov r10, [rip + vesper_locals@gottpoff]
    lea r11, [r15-16]
    mov rax, fs:[r10 + {TOP}]
    cmp rax, fs:[r10 + {LIMIT}]
    jae .Lenter_slowly
    cmp r11, [rax]
    jae .Lenter_slowly
    mov [rax+16], r11
    mov [rax+24], r14
    add rax, 16
    mov fs:[r10 + {TOP}], rax
    check_epoch r10, rax, .Lundo_entry
    mov r10, fs:[r10 + {THREAD}]
    test r10, r10
    jz 3f
    mov rax, [r10 + {CURRENT}]
    cmp r11, [rax + {FRAME}]
    jae .Lundo_entry
    mov r11d, r14d
    and r11d, {WAY_MASK}
    mov r11, [rax + {WAYS} + r11*8]
2:  test r11, r11
    jz .Lundo_entry
    cmp r14, [r11 + {KEY}]
    jne 4f
    lea rax, [r15-16]
    mov [r11 + {FRAME}], rax
    add qword ptr [r11 + {CALLS}], 1
    mov [r10 + {CURRENT}], r11
3:  ret
4:  cmp r14d, [r11 + {KEY}]
    je .Lenter_timed
    mov r11, [r11 + {NEXT}]
    jmp 2b

    // A framework's method is passed over unless it will return to probed code. See `clr/code.rs`.
5:  mov rax, [r15-8]
    sub rax, 1
    mov r11, rax
    shr r11, {GRAIN_BITS} + {LEAF_BITS}
    cmp r11, {LEAVES}
    jae 3b
    mov r10, [rip + {probed_code}]
    mov r10, [r10 + r11*8]
    test r10, r10
    jz 3b
    shr rax, {GRAIN_BITS}
    and eax, (1 << {LEAF_BITS}) - 1
    mov r11d, eax
    shr r11d, 6
    mov r10, [r10 + r11*8]
    bt r10, rax
    jc 1b
    ret
    .cfi_endproc

.balign 64
routine vesper_hook_leave
    mov r10, [rip + vesper_locals@gottpoff]
    lea r11, [rsi-16]
    mov r8, fs:[r10 + {TOP}]
    test r8, r8
    jz 2f
    cmp r11, [r8]
    jb 2f                               // `enter` passed over it
    ja .Lleave_slowly
    check_epoch r10, r9, .Lleave_slowly
    mov r9, fs:[r10 + {THREAD}]
    test r9, r9
    jz 1f
    mov rdi, [r9 + {CURRENT}]
    cmp r11, [rdi + {FRAME}]
    jne .Lleave_slowly
    cmp dword ptr [rdi + {KEY} + 4], 0
    jne .Lleave_timed
    mov rdi, [rdi + {PARENT}]
    mov [r9 + {CURRENT}], rdi
1:  pop_call
2:  ret
    .cfi_endproc
vesper_quick_end:

// The rest of both. r10 is the thread and r11 the node on entry; r9 is the thread and r8 the call on leaving.
routine vesper_hooks_timed
.Lenter_timed:
    save
    mov rcx, r10
    charge 1f
    mov rdx, [rip + vesper_process + {CALL_COST}]
    add rdx, [rcx + {SKEW}]
    mov [rcx + {SKEW}], rdx
    mov rax, [rcx + {LAST}]
    sub rax, rdx
    mov [r11 + {START}], rax
    add qword ptr [r11 + {CALLS}], 1
    lea rax, [r15-16]
    mov [r11 + {FRAME}], rax
    mov [rcx + {CURRENT}], r11
    return
1:  mov rdx, [rsp-24]
    mov rcx, [rsp-32]
.Lundo_entry:
    mov r10, [rip + vesper_locals@gottpoff]
    sub qword ptr fs:[r10 + {TOP}], 16
.Lenter_slowly:
    save
    mov r11, r15
    go_slow {MANAGED_ENTER}, r14d

.Lleave_timed:
    save
    mov rcx, r9
    charge 9f
    cmp qword ptr [rip + vesper_process + {LOCALS_OFFSET}], 0
    jne 8f
    close 0, pop_and_return
8:  close 1, pop_and_return
.Lleave_slowly:
    save
9:  mov r11, rsi
    go_slow {MANAGED_LEAVE}, 0
    .cfi_endproc

// with_site(data = rdi, then = rsi)
routine vesper_with_site
    mov rax, rsi
    lea rsi, [rsp+8]
    mov rdx, rbp
    jmp rax
    .cfi_endproc

// exercise_hooks(count = rdi): calls an empty method, as the JIT would make it.
routine vesper_exercise_hooks
    mov rcx, rdi
1:  call 2f
    sub rcx, 1
    jnz 1b
    ret
    .balign 16
2:  push r15
    .cfi_adjust_cfa_offset 8
    push r14
    .cfi_adjust_cfa_offset 8
    mov r14d, {EXERCISE_KEY}
    lea r15, [rsp+24]
    lea rax, [rip + vesper_hook_enter]
    call rax
    mov edi, {EXERCISE_KEY}
    lea rsi, [rsp+24]
    lea r11, [rip + vesper_hook_leave]
    call r11
    pop r14
    .cfi_adjust_cfa_offset -8
    pop r15
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc

.purgem routine
