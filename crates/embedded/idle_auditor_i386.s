# An auditor for 32-bit programs. It says that it supports no version, so the loader drops it without a word.
    .globl la_version
    .type la_version, @function
la_version:
    xorl %eax, %eax
    ret
    .section .note.GNU-stack, "", @progbits
