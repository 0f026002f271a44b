# A 32-bit program that needs its loader and no library. It exits with status 7.
    .globl _start
_start:
    movl $1, %eax
    movl $7, %ebx
    int $0x80
    .section .note.GNU-stack, "", @progbits
