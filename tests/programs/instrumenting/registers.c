/* Fills every register that a call may change, calls a function that changes none, and compares. The calls
   are first ones and slow ones, so that they pass through the runtime's Rust. */
#include "common.h"

#define EACH_GENERAL(step) step(rax, 0) step(rcx, 1) step(rdx, 2) step(rsi, 3) step(rdi, 4) step(r8, 5) \
    step(r9, 6) step(r10, 7) step(r11, 8)
#define LOAD(name, index) "mov 8*" #index "+before(%rip), %" #name "\n"
#define STORE(name, index) "mov %" #name ", 8*" #index "+after(%rip)\n"
#define EACH_VECTOR(body) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" body "\n.endr\n"

unsigned char before[640], after[640];
int delay;

__asm__(".text\n.p2align 4\n.type dawdle, @function\ndawdle: .cfi_startproc\n"
        "1: decl delay(%rip)\njg 1b\nret\n.cfi_endproc\n.size dawdle, .-dawdle\n"
        ".p2align 4\n.type carry, @function\ncarry: .cfi_startproc\n"
        EACH_GENERAL(LOAD) EACH_VECTOR("vmovdqu 128+32*\\n+before(%rip), %ymm\\n")
        "call dawdle\n"
        EACH_GENERAL(STORE) EACH_VECTOR("vmovdqu %ymm\\n, 128+32*\\n+after(%rip)")
        "vzeroupper\nret\n.cfi_endproc\n.size carry, .-carry\n");
void carry(void);

APART void *check(void *unused) {
    for (int round = 0; round < 300; round++) {
        for (unsigned i = 0; i < sizeof before; i++) after[i] = ~(before[i] = rand());
        delay = round % 3 * round * 300;
        carry();
        if (memcmp(before, after, 72) || memcmp(before + 128, after + 128, 512)) exit(1);
    }
    return 0;
}

int main(void) {
    if (__builtin_cpu_supports("avx")) check(0);
    else for (int round = 0; round < 300; round++) __asm__ volatile("call dawdle" ::: "cc", "memory");
}
