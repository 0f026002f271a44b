# Functions that no compiler would write. assembly.c calls them.
.intel_syntax noprefix

.macro function name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.text
function loops_at_3
    xor rax, rax
1:  add rax, rdi
    dec rdi
    jnz 1b
    ret
end loops_at_3

function loops_at_0
    add rsi, rdi
    dec rdi
    jnz loops_at_0
    mov rax, rsi
    ret
end loops_at_0

function entered_at_3
    inc rdi
1:  lea rax, [rdi + 1]
    ret
end entered_at_3

function enters_at_3
    add rdi, 100
    jmp 1b
end enters_at_3

function entered_without_cfi
    inc rdi
2:  lea rax, [rdi + 2]
    ret
end entered_without_cfi

.globl has_no_cfi
.type has_no_cfi, @function
has_no_cfi:
    add rdi, 200
    jmp 2b
.size has_no_cfi, . - has_no_cfi

function entered_in_middle
    add rdi, 1000
3:  lea rax, [rdi + 3]
    ret
end entered_in_middle

function enters_middle
    add rdi, 300
    jmp 3b
end enters_middle

# Its original would run, and loop back into the jump that replaced its first bytes.
function entered_and_loops
    xor eax, eax
1:  add rax, rdi
4:  dec rdi
    jnz 1b
    ret
end entered_and_loops

function enters_loop
    mov eax, 400
    jmp 4b
end enters_loop

function cramped
    mov eax, edi
    ret
end cramped

function padded
    mov eax, edi
    ret
end padded
    .nops 8

function takes_flags
    setc al
    movzx eax, al
    ret
end takes_flags

function returns_flags
    cmp rdi, 0x1000
    ret
end returns_flags

function tests_flags
    call returns_flags
    setb al
    movzx edi, al
    cmp edi, 1
    jmp takes_flags
end tests_flags

function takes_red_zone
    mov rax, [rsp - 8]
    ret
end takes_red_zone

function passes_red_zone
    mov [rsp - 8], rdi
    jmp takes_red_zone
end passes_red_zone

# The flags, rax, rcx and the red zone are all live across the jump.
function jumps_with_state
    mov [rsp - 8], rdi
    mov qword ptr [rsp - 104], 7
    lea rdx, [rip + 1f]
    mov ecx, 20
    mov rax, 0x7fffffffffffffff
    add rax, rdi
    jmp rdx
1:  seto dl
    sets dh
    movzx edx, dx
    add rax, rdx
    add rax, rcx
    add rax, [rsp - 8]
    add rax, [rsp - 104]
    ret
end jumps_with_state

function fills_red_zone
    mov [rsp - 128], rdi
    mov [rsp - 112], rdi
    lea rdx, [rip + 1f]
    jmp rdx
1:  mov rax, [rsp - 128]
    add rax, [rsp - 112]
    ret
end fills_red_zone

function counts_in_rcx
    mov rcx, rdi
    xor eax, eax
    jrcxz 2f
1:  add rax, rcx
    .rept 5
    js 3f
    jmp 4f
3:  ret
4:
    .endr
    cmp rcx, 100
    .rept 6
    jne 4f
    ret
4:
    .endr
    loop 1b
2:  ret
end counts_in_rcx

function calls_itself_inside
    call 1f
1:  pop rax
    lea rdx, [rip + calls_itself_inside]
    sub rax, rdx
    ret
end calls_itself_inside

function falls_through
    add rdi, 500
end falls_through

function fallen_into
    lea rax, [rdi + 5]
    ret
end fallen_into

function is_read
    mov eax, 0x11223344
    ret
end is_read

function reads_code
    mov eax, [rip + is_read + 1]
    ret
end reads_code

# The import's address goes by way of the stack.
function calls_through_stack
    mov rax, [rip + labs@GOTPCREL]
    push rax
    .cfi_adjust_cfa_offset 8
    call [rsp]
    mov rdi, rax
    pop rax
    .cfi_adjust_cfa_offset -8
    jmp rax
end calls_through_stack

.section .note.GNU-stack, "", @progbits
