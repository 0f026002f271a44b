# Each probe calls on_probe(kind, the site's rsp, r11). It keeps every register, and spoils all that a probe
# may: the flags and the red zone.
.intel_syntax noprefix

.macro probe name, kind
\name:
    .cfi_startproc
    .if \kind == 1
    mov [rsp - 8], r11
    .endif
    lea rsp, [rsp - 8]
    .cfi_adjust_cfa_offset 8
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, rbp
    push \register
    .cfi_adjust_cfa_offset 8
    .endr
    .cfi_rel_offset rbp, 0
    mov rbp, rsp
    .cfi_def_cfa_register rbp
    mov edi, \kind
    lea rsi, [rsp + 88]
    mov rdx, r11
    .rept 6
    push -1
    .endr
    and rsp, -16
    call on_probe
    mov rsp, rbp
    .cfi_def_cfa_register rsp
    .cfi_same_value rbp
    .irp register, rbp, r10, r9, r8, rdi, rsi, rdx, rcx, rax, r11
    pop \register
    .cfi_adjust_cfa_offset -8
    .endr
    cmp rsp, -1
    ret
    .cfi_endproc
.endm

.text
probe on_enter, 0
probe on_leave, 1
probe on_call, 2
probe on_tail, 3
probe on_resume, 4
probe on_control, 5
probe on_control_later, 6

.section .data.rel.ro, "aw"
.globl probes
.hidden probes
probes: .quad on_enter, on_leave, on_call, on_tail, on_resume, on_control, on_control_later

.section .note.GNU-stack, "", @progbits
