// A program without the C runtime's start files.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa, used)) static void greet(long *stack) {
    puts(stack[0] == 1 ? "no arguments" : "a moved stack");
    exit(0);
}

__asm__(".text\n.globl _start\n_start: mov %rsp, %rdi\n call greet");
