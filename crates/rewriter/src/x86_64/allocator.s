// Tells whether dlopen may call the process's allocator yet. Allocates nothing. It is part of the stub, and
// works in the stub's frame.
//
// Out:  eax  zero if the allocator's initialisers may still have to run
//       Keeps the callee-saved registers.

.set .LRTLD_DL_LINKMAP, 2
.set .Ll_addr, 0
.set .Ll_name, 8
.set .Ll_ld, 16
.set .Ll_next, 24
.set .Ll_prev, 32
.set .LDT_NEEDED, 1
.set .LDT_STRTAB, 5

// At start-up, two small frames of the loader lie between an initialiser and argv. Those of dlopen hold several
// jump buffers, and take more than twice this.
.set .LSTART_UP_DEPTH, 512

.macro vesper_allocator_check
.Lis_allocator_ready:
    sub rsp, 8
    mov rax, [rbp + .Lsymbol]
    test byte ptr [rax + .Lflags], .LIN_PROGRAM
    jnz .Lat_start_up
    mov rax, [rbp + .Largv]
    sub rax, rbp
    cmp rax, .LSTART_UP_DEPTH
    ja .Lready                          // the process's own dlopen has just used the allocator
.Lat_start_up:
    mov rdi, [rbp + .Lheader]
    call .Lmodule_at
    test rax, rax
    jz .Lanswer
    mov [rbp + .Lown_module], rax
    mov edi, .Lgnu_get_libc_version
    call .Lmodule_of_import
    mov [rbp + .Lready_module], rax
    mov [rbp + .Llibc], rax
    mov qword ptr [rbp + .Lfunction], .Lmalloc

.Lcheck_function:
    mov rdi, [rbp + .Lfunction]
    call .Lmodule_of_import
    test rax, rax
    jz .Lanswer
    cmp rax, [rbp + .Llibc]
    je .Lnext_function
    cmp rax, [rbp + .Lready_module]
    je .Lnext_function
    mov [rbp + .Lready_module], rax     // or else the answer is no
    mov rcx, [rbp + .Lsymbol]
    mov cl, [rcx + .Lflags]
    cmp rax, [rbp + .Lown_module]
    jne .Lin_another_module
    test cl, .LAFTER_INITIALISERS
    jnz .Lnext_function
    jmp .Lnot_ready
.Lin_another_module:
    test cl, .LIN_PROGRAM               // every library comes before the program
    jnz .Lnext_function
    cmp qword ptr [rax + .Ll_prev], 0   // the program's
    je .Lnot_ready
    test cl, .LINITIALISED_FIRST
    jnz .Lnot_ready

    // These allocators set themselves up on their first call.
    mov edi, .Lsanitizer_mark
    call .Lmodule_of_import
    cmp rax, [rbp + .Lready_module]
    je .Lnext_function
    mov edi, .Ljemalloc_mark
    call .Lmodule_of_import
    cmp rax, [rbp + .Lready_module]
    je .Lnext_function

    // Libraries are initialised from the last to the first, except that each comes after those that it needs.
    mov r8, [rbp + .Lown_module]
    mov r9, [rbp + .Lready_module]
    call .Lneeds
    je .Lnext_function
.Lfind_allocator:
    mov r8, [r8 + .Ll_next]
    test r8, r8
    jz .Lnot_ready
    cmp r8, r9
    jne .Lfind_allocator
    mov r9, [rbp + .Lown_module]
.Lfind_last:
    cmp qword ptr [r8 + .Ll_next], 0
    je .Lcheck_library
    mov r8, [r8 + .Ll_next]
    jmp .Lfind_last
.Lcheck_library:
    call .Lneeds
    je .Lnot_ready
    mov r8, [r8 + .Ll_prev]
    cmp qword ptr [r8 + .Ll_prev], 0
    jne .Lcheck_library

.Lnext_function:
    add qword ptr [rbp + .Lfunction], 8
    cmp qword ptr [rbp + .Lfunction], .Lfree
    jbe .Lcheck_function
.Lready:
    mov eax, 1
    jmp .Lanswer
.Lnot_ready:
    xor eax, eax
.Lanswer:
    add rsp, 8
    ret

// Gives the link map, or zero, for the import at offset rdi, or for the address rdi.
.Lmodule_of_import:
    add rdi, [rbp + .Limports]
    mov rdi, [rdi]
.Lmodule_at:
    push 0
    lea rsi, [rbp + .Lstat]             // room for a Dl_info
    mov rdx, rsp
    mov ecx, .LRTLD_DL_LINKMAP
    mov rax, [rbp + .Limports]
    call [rax + .Ldladdr1]
    pop rax
    ret

// Sets the zero flag if link map r8 lists the file name of link map r9 as needed. Keeps both.
.Lneeds:
    mov r10, [r8 + .Ll_ld]
    mov rax, r10
.Lfind_strings:
    mov r11, [rax + 8]
    mov rcx, [rax]
    add rax, 16
    jrcxz .Lnot_needed
    cmp rcx, .LDT_STRTAB
    jne .Lfind_strings
    cmp r11, [r8 + .Ll_addr]            // the loader does not relocate a read-only dynamic section
    jae .Lnext_entry
    add r11, [r8 + .Ll_addr]
.Lnext_entry:
    mov rcx, [r10]
    mov rsi, [r10 + 8]
    add r10, 16
    jrcxz .Lnot_needed
    cmp rcx, .LDT_NEEDED
    jne .Lnext_entry
    add rsi, r11
    call .Lfile_name
    mov rdx, rdi
    mov rsi, [r9 + .Ll_name]
    call .Lfile_name
.Lcompare_names:
    mov al, [rdi]
    cmp al, [rdx]
    jne .Lnext_entry
    inc rdi
    inc rdx
    test al, al
    jnz .Lcompare_names
    ret
.Lnot_needed:
    test rsp, rsp
    ret

// Gives in rdi what follows the last "/" of the string rsi.
.Lfile_name:
    mov rdi, rsi
.Lnext_in_path:
    lodsb
    cmp al, 0x2f
    je .Lfile_name
    test al, al
    jnz .Lnext_in_path
    ret
.endm
