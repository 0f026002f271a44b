// Starts a program as glibc's own files did before 2.34: the program runs its initialisers itself.
// Build it with -nostartfiles.
typedef void initialiser(int, char **, char **);
extern initialiser *__init_array_start[], *__init_array_end[];

void run_initialisers(int count, char **arguments, char **environment) {
    for (initialiser **each = __init_array_start; each < __init_array_end; each++)
        (*each)(count, arguments, environment);
}

__asm__(".symver __libc_start_main, __libc_start_main@GLIBC_2.2.5\n"
        ".text\n"
        ".globl _start\n"
        "_start: mov %rdx, %r9\n"
        "pop %rsi\n"
        "mov %rsp, %rdx\n"
        "and $-16, %rsp\n"
        "push %rax\n"
        "push %rsp\n"
        "xor %r8d, %r8d\n"
        "lea run_initialisers(%rip), %rcx\n"
        "lea main(%rip), %rdi\n"
        "call *__libc_start_main@GOTPCREL(%rip)\n");
