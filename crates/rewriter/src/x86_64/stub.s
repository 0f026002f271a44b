// Loads the runtime and attaches the module to it. These bytes are copied into each instrumented file.
//
// In:   r8   the addresses of the imports, in the order of STUB_IMPORTS; zero for one that is missing
//       r9   the module's header
//       r10  the name of the variable that holds the runtime's path, with its "="
//       r11  the environment, or zero
//       rax  the name of the runtime's attach function, after a byte of flags
//       rcx  the path to use if that variable is not set; may be empty
//       rsi  argv, in a library
// Out:  runs off its end, with rdi, rsi, rdx, rsp, errno and the callee-saved registers as they were.
//
// The unwind rules in stub.rs rely on the first two instructions and the last.

.set .Lgetauxval, 0
.set .Lerrno_location, 8
.set .Ldlopen, 16
.set .Ldlsym, 24
.set .Ldlerror, 32
.set .Ldladdr1, 40
.set .Lgnu_get_libc_version, 48
.set .Lmalloc, 56
.set .Lfree, 80
.set .Lsanitizer_mark, 96
.set .Ljemalloc_mark, 104

.set .Lflags, -1
.set .LIN_PROGRAM, 1
.set .LAFTER_INITIALISERS, 2
.set .LINITIALISED_FIRST, 4

.set .Largv, -16
.set .Limports, -32
.set .Lheader, -40
.set .Lsymbol, -48
.set .Lchosen_path, -56
.set .Lerrno_address, -64
.set .Lold_errno, -72
.set .Lstat, -224
.set .Lown_module, -232
.set .Llibc, -240
.set .Lready_module, -248
.set .Lfunction, -256
.set .Lpath, -4352

.set .LPATH_MAX, 4096
.set .LAT_SECURE, 23
.set .LRTLD_NOW, 2
.set .LSYS_lstat, 6
.set .LSYS_geteuid, 107
.set .Lst_mode, 24
.set .Lst_uid, 28

.pushsection .rodata.vesper_stub, "a"
.globl vesper_stub_start, vesper_stub_end
.hidden vesper_stub_start, vesper_stub_end
vesper_stub_start:
    push rbp
    mov rbp, rsp
    push rdi
    push rsi
    push rdx
    push r8
    push r9
    push rax
    lea rsp, [rbp + .Lpath]
    and rsp, -16

    test r11, r11
    jz .Lhave_path
.Lnext_variable:
    mov rsi, [r11]
    add r11, 8
    test rsi, rsi
    jz .Lhave_path
    mov rdi, r10
.Lnext_letter:
    mov al, [rdi]
    cmp al, [rsi]
    jne .Lnext_variable
    inc rdi
    inc rsi
    cmp al, 0x3d                        // "="
    jne .Lnext_letter
    mov rcx, rsi
.Lhave_path:
    cmp byte ptr [rcx], 0x2f            // "/"
    jne .Ldone
    mov [rbp + .Lchosen_path], rcx

    mov eax, .Lfree
.Lnext_import:
    cmp qword ptr [r8 + rax], 0
    je .Ldone
    sub eax, 8
    jns .Lnext_import

    call [r8 + .Lerrno_location]
    mov [rbp + .Lerrno_address], rax
    mov eax, [rax]
    mov [rbp + .Lold_errno], eax
    mov edi, .LAT_SECURE
    mov rax, [rbp + .Limports]
    call [rax + .Lgetauxval]
    test rax, rax
    jnz .Lrestore_errno
    call .Lis_allocator_ready
    test eax, eax
    jz .Lrestore_errno

    // Copies the path byte by byte, and checks the root, each folder and the file on the way.
    mov eax, .LSYS_geteuid
    syscall
    mov r10d, eax
    mov r8, [rbp + .Lchosen_path]
    lea rdi, [rbp + .Lpath]
    lea rsi, [rbp + .Lstat]
    xor r9d, r9d
.Lnext_byte:
    mov al, [r8 + r9]
    test al, al
    jz .Lload
    cmp al, 0x24                        // dlopen would expand a "$"
    je .Lrestore_errno
    cmp r9, .LPATH_MAX - 1
    jae .Lrestore_errno
    mov [rdi + r9], al
    inc r9
    mov byte ptr [rdi + r9], 0
    cmp r9, 1
    je .Lcheck
    mov al, [r8 + r9]
    test al, al
    jz .Lcheck
    cmp al, 0x2f
    jne .Lnext_byte
.Lcheck:
    mov eax, .LSYS_lstat
    syscall
    test rax, rax
    jnz .Lrestore_errno
    mov eax, [rsi + .Lst_uid]
    test eax, eax
    jz .Lowner_is_trusted
    cmp eax, r10d
    jne .Lrestore_errno
.Lowner_is_trusted:
    mov eax, [rsi + .Lst_mode]
    mov edx, eax
    and edx, 0xf200                     // the type and the sticky bit
    cmp edx, 0x4200                     // a sticky folder
    je .Lnext_byte
    test al, 0x12                       // writable by the group or by others
    jnz .Lrestore_errno
    and edx, 0xf000
    cmp edx, 0x4000                     // a folder
    je .Lnext_byte
    cmp edx, 0x8000                     // a regular file
    je .Lnext_byte
    jmp .Lrestore_errno

    vesper_allocator_check

.Lload:
    mov esi, .LRTLD_NOW
    mov rax, [rbp + .Limports]
    call [rax + .Ldlopen]
    test rax, rax
    jz .Lforget_error
    mov rdi, rax
    mov rsi, [rbp + .Lsymbol]
    mov rax, [rbp + .Limports]
    call [rax + .Ldlsym]
    test rax, rax
    jz .Lforget_error
    mov rdi, [rbp + .Lheader]
    call rax
.Lforget_error:
    mov rax, [rbp + .Limports]
    call [rax + .Ldlerror]
    test rax, rax
    jnz .Lforget_error                  // the second call frees the message
.Lrestore_errno:
    mov rax, [rbp + .Lerrno_address]
    mov ecx, [rbp + .Lold_errno]
    mov [rax], ecx
.Ldone:
    mov rdi, [rbp - 8]
    mov rsi, [rbp - 16]
    mov rdx, [rbp - 24]
    leave
vesper_stub_end:
.popsection
