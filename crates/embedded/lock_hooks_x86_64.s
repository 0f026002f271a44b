# libvesper-locks.so: the functions that wait for other threads, and those that end such a wait.
    .include "hooks_x86_64.s"

# A lock that meets no other thread never leaves this library, since even the jump to the runtime would add a tenth.
# These shortcuts change only rax and rcx, and leave any other case to the runtime, which begins afresh.
.macro try function
    push rdi
    .cfi_adjust_cfa_offset 8
    call [rip + \function]
    pop rdi
    .cfi_adjust_cfa_offset -8
    test eax, eax
    jnz 9f
    ret
.endm

# Until there are threads, the C library locks with no atomic instruction. A try has one.
    .p2align 6
    begin pthread_mutex_lock
    mov rax, [rip + is_alone]
    mov ecx, [rdi + 16]             # __kind
    cmp byte ptr [rax], 0
    jne 1f
    test cl, 0x7c                   # robust, or with priorities
    jnz 9f
    try mutex_try
1:  and ecx, 0x80                   # shared between processes
    or ecx, [rdi]                   # __lock
    jnz 9f
    jmp [rip + mutex_lock]
9:  finish pthread_mutex_lock, pthread_mutex_lock

.irp name, rdlock, wrlock
    begin pthread_rwlock_\name
    try \name\()_try
9:  finish pthread_rwlock_\name, pthread_rwlock_\name
.endr

# The hash is that of `waiters` in the runtime's locks/table.rs.
.irp name, pthread_mutex_unlock, pthread_rwlock_unlock, sem_post
    .p2align 5
    begin \name
    mov rcx, [rip + vesper_hook_waiters@GOTPCREL]
    mov eax, edi
    and eax, 0x3ffc
    cmp dword ptr [rcx + rax], 0
    jne 9f
    jmp [rip + real_\name]
9:  finish \name, \name
.endr

.irp name, timedlock, clocklock
    hook pthread_mutex_\name, pthread_mutex_\name
.endr
.irp name, timedrdlock, timedwrlock, clockrdlock, clockwrlock
    hook pthread_rwlock_\name, pthread_rwlock_\name
.endr
.irp name, sem_wait, sem_timedwait, sem_clockwait, mtx_lock, mtx_timedlock, mtx_unlock, syscall
    hook \name, \name
.endr
.irp name, pthread_cond_clockwait, cnd_wait, cnd_timedwait, pthread_barrier_wait
    hook \name, \name
.endr
.irp name, pthread_join, pthread_timedjoin_np, pthread_clockjoin_np, thrd_join
    hook \name, \name
.endr

# The two versions take condition variables of different layouts, so a caller must get the one that it was linked to.
.irp name, pthread_cond_wait, pthread_cond_timedwait
    hook vesper_old_\name, old_\name
    hook vesper_new_\name, \name
    .symver vesper_old_\name, \name@GLIBC_2.2.5
    .symver vesper_new_\name, \name@@GLIBC_2.3.2
.endr

fails:
    .cfi_startproc
    mov eax, 1
    ret
    .cfi_endproc

start:
    .cfi_startproc
    lea rcx, [rip + is_alone]
    jmp [rip + vesper_hook_locks@GOTPCREL]
    .cfi_endproc

# The runtime's `Shortcuts`.
    .data
    .p2align 6
is_alone:   .quad never
mutex_try:  .quad fails
rdlock_try: .quad fails
wrlock_try: .quad fails
mutex_lock: .quad vesper_hook_pthread_mutex_lock
.irp name, pthread_mutex_unlock, pthread_rwlock_unlock, sem_post
real_\name: .quad vesper_hook_\name
.endr
never:      .byte 0

    initialiser start
