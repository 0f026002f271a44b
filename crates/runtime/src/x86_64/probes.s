// The probes that read the clock. The sites are described in the protocol crate.
//
// In:    [rsp] leads back to the site, and the site's r11 is at [rsp-8] (but not for `leave`).
//        r11 is the key, or for `resume` the frame of the function that holds the site.
// Kept:  every register but the arithmetic flags. The scratch ones wait in the red zone.
// Roles: rcx is the thread, and rax and rdx are times and nodes.
// A node's frame is one word below the true one, which makes it the rsp of its first and last probe.
//
// A signal handler may run probes between any two instructions. So a sum changes by a single `add`, and a
// node becomes the current one last of all. Nothing is written before `vesper_process` has been tested,
// since a forked child still points into its parent's memory.

.section .tbss, "awT", @nobits
.balign 8
.globl vesper_locals
.hidden vesper_locals
vesper_locals:
    .zero {LOCALS_SIZE}

// A page each. The kernel wipes the first at a fork, and shared memory is mapped over the others.
.bss
.balign 4096
.irp name, vesper_process, vesper_doorbell, vesper_epoch
.globl \name
.hidden \name
\name:
    .zero 4096
.endr

.text

.macro routine name
    .balign 32
    .globl \name
    .hidden \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro save
    mov [rsp-16], rax
    mov [rsp-24], rdx
    mov [rsp-32], rcx
.endm

.macro begin slow, off
    save
    mov rcx, [rip + vesper_locals@gottpoff]
    mov rax, [rip + vesper_epoch]
    add rax, [rip + vesper_doorbell + {RINGS}]
    cmp rax, fs:[rcx + {EPOCH_PASSED}]
    jne \slow
    mov rcx, fs:[rcx + {THREAD}]
    test rcx, rcx
    jz \off
.endm

.macro go_slow kind, adaptive
    mov ecx, \kind
    mov edx, \adaptive
    jmp vesper_slow
.endm

.macro return
    mov rax, [rsp-16]
    mov rdx, [rsp-24]
    mov rcx, [rsp-32]
    ret
.endm

// Gives the time since the last probe to the current node, and leaves that node in rdx.
.macro charge slow
    rdtsc
    shl rdx, 32
    or rax, rdx
    sub rax, [rcx + {LAST}]
    cmp rax, [rip + vesper_process + {SHORT_INTERVAL}]
    jae \slow
    mov rdx, [rcx + {CURRENT}]
    add [rcx + {LAST}], rax
    add [rdx + {OWN}], rax
.endm

.macro opener name, adaptive, kind
routine \name
    begin 9f, 8f
.if \kind == {TAIL}
    mov rax, [rsp+8]
    sub rax, [rcx + {CALLER_START}]
    cmp rax, [rcx + {CALLER_SIZE}]
    jae 9f
.endif
    charge 9f
.if \kind == {CALL}
    lea rax, [rsp-8]
    cmp rax, [rdx + {FRAME}]
.else
    cmp rsp, [rdx + {FRAME}]
.endif
    jae 9f
    mov eax, r11d
    and eax, {WAY_MASK}
    mov rax, [rdx + {WAYS} + rax*8]
1:  test rax, rax
    jz 9f
    cmp r11d, [rax + {KEY}]
    jne 7f
    mov rdx, [rip + vesper_process + {CALL_COST}]
    add rdx, [rcx + {SKEW}]
    mov [rcx + {SKEW}], rdx
    mov r11, [rcx + {LAST}]
    sub r11, rdx
    mov [rax + {START}], r11
    add qword ptr [rax + {CALLS}], 1
.if \kind == {CALL}
    lea rdx, [rsp-8]
    mov [rax + {FRAME}], rdx
.else
    mov [rax + {FRAME}], rsp
.endif
    mov [rcx + {CURRENT}], rax
8:  mov r11, [rsp-8]
    return
7:  mov rax, [rax + {NEXT}]
    jmp 1b
9:  go_slow \kind, \adaptive
    .cfi_endproc
.endm

// Counts a call of rax units in the histogram at rdx. See `Histogram::bucket`. The count is raised one call late, since
// a store whose address comes from the clock holds up all that follows, and adds half to the cost of a timed call.
.macro count_length
    add rax, 1 << {STEP_BITS}
    bsr rcx, rax
    sub ecx, {STEP_BITS}
    shr rax, cl
    shl ecx, {STEP_BITS}
    add eax, ecx
    mov ecx, {LAST_COUNT}
    cmp eax, ecx
    cmova eax, ecx
    mov ecx, [rdx + {LATEST}]
    mov [rdx + {LATEST}], eax
    add dword ptr [rdx + rcx*4], 1
.endm

// Closes the node in rdx. `finish` is the way out.
.macro close adaptive, finish
    cmp dword ptr [rdx + {KEY} + 4], 0  // see Node::WATCHED
    js 9f
.if \adaptive
    test byte ptr [rdx + {CALLS}], {TRIAL_CALLS} - 1
    jz 9f
.endif
    mov rax, [rcx + {LAST}]
    sub rax, [rcx + {SKEW}]
    sub rax, [rdx + {START}]
.if \adaptive
    add [rdx + {TRIAL_TIME}], rax
.endif
    cmp rax, [rdx + {MAX}]
    jg 5f
2:  cmp rax, [rdx + {MIN}]
    jl 6f
3:  sar rax, {UNIT_BITS}
    js 43f
4:  mov [rsp-40], rax
    mov rax, [rdx + {PARENT}]
    mov [rcx + {CURRENT}], rax
    mov edx, [rdx + {KEY} + 4]
    shl rdx, {HISTOGRAM_BITS}
    add rdx, [rcx + {HISTOGRAMS}]
    mov rax, [rsp-40]
    count_length
    \finish
42: mov rax, [rdx + {PARENT}]
    mov [rcx + {CURRENT}], rax
    \finish
5:  mov [rdx + {MAX}], rax
    jmp 2b
6:  cmp rax, -0x80000000                // see Node::UNSEEN_START
    jl 42b
    mov [rdx + {MIN}], rax
    jmp 3b
43: xor eax, eax
    jmp 4b
.endm

.macro return_with_r11
    mov r11, [rsp-8]
    return
.endm

.macro probes mode, adaptive
opener vesper_\mode\()_enter, \adaptive, {ENTER}
opener vesper_\mode\()_call, \adaptive, {CALL}
opener vesper_\mode\()_tail, \adaptive, {TAIL}

routine vesper_\mode\()_leave
    begin 9f, 8f
    charge 9f
    cmp rsp, [rdx + {FRAME}]
    jne 9f
    close \adaptive, return
8:  return
9:  mov [rsp-8], r11
    go_slow {LEAVE}, \adaptive
    .cfi_endproc

routine vesper_\mode\()_resume
    begin 9f, 8f
    mov rdx, [rcx + {CURRENT}]
    mov rax, [rdx + {FRAME}]
    add rax, 8
    cmp rax, rsp
    je 1f
    cmp rax, r11
    jne 9f
8:  return_with_r11
1:  charge 9f
    close \adaptive, return_with_r11
9:  go_slow {RESUME}, \adaptive
    .cfi_endproc
.endm

probes exact, 0
probes adaptive, 1

routine vesper_control
    save
    go_slow {CONTROL}, 0
    .cfi_endproc

routine vesper_control_later
    save
    go_slow {CONTROL_LATER}, 0
    .cfi_endproc

// Calls slow(kind = ecx, argument = r11, the site's rsp and rbp, detail = edx). Rust is built here for plain SSE,
// which leaves the upper parts of the vector registers alone, and it calls no library routine that would change them.
routine vesper_slow
    mov [rsp-40], rsi
    lea rsp, [rsp-40]
    .cfi_adjust_cfa_offset 40
    push rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset rbp, 0
    mov rbp, rsp
    .cfi_def_cfa_register rbp
    and rsp, -16
    sub rsp, 16*16 + 32
.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    movaps [rsp + 32 + 16*\n], xmm\n
.endr
    mov [rsp], rdi
    mov [rsp+8], r8
    mov [rsp+16], r9
    mov [rsp+24], r10
    mov edi, ecx
    mov rsi, r11
    mov r8d, edx
    lea rdx, [rbp+56]
    mov rcx, [rbp]
    call {slow}
.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
    movaps xmm\n, [rsp + 32 + 16*\n]
.endr
    mov rdi, [rsp]
    mov r8, [rsp+8]
    mov r9, [rsp+16]
    mov r10, [rsp+24]
    leave
    .cfi_def_cfa rsp, 48
    .cfi_restore rbp
    lea rsp, [rsp+40]
    .cfi_def_cfa_offset 8
    mov rsi, [rsp-40]
    return_with_r11
    .cfi_endproc

// exercise(count = rdi, slots = rsi): calls an empty function with the sites of an instrumented one.
routine vesper_exercise
1:  call 2f
    sub rdi, 1
    jnz 1b
    ret
    .balign 16
2:  cmp qword ptr [rsi + {ENTER_SLOT}], 0
    je 3f
    mov [rsp-16], r11
    mov r11d, {EXERCISE_KEY}
    call [rsi + {ENTER_SLOT}]
3:  cmp qword ptr [rsi + {LEAVE_SLOT}], 0
    je 4f
    call [rsi + {LEAVE_SLOT}]
4:  ret
    .cfi_endproc

// The same with no sites.
routine vesper_exercise_bare
1:  call 2f
    sub rdi, 1
    jnz 1b
2:  ret
    .cfi_endproc
