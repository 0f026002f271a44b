// One function for each way of leaving. The argument picks one.
#include <stdio.h>
#include <string.h>

#define KEEP __attribute__((noinline))

static volatile int sink;

KEEP int callee(int n) { return sink += n; }
KEEP int returns(int n) { return callee(n) + 1; }
KEEP int jumps(int n) { return callee(n + 1); }
KEEP int jumps_to_import(const char *text) { return puts(text + 1); }
int (*volatile pointer)(int) = callee;
KEEP int jumps_through(int n) { return pointer(n); }

// The first goes back to its own first instruction, and the second leaves by a conditional jump.
int loops(int), may_jump(int);
__asm__(".text\n"
        ".type loops, @function; loops: .cfi_startproc; subl $1, %edi; jg loops; movl %edi, %eax; ret\n"
        ".cfi_endproc; .size loops, . - loops\n"
        ".type may_jump, @function; may_jump: .cfi_startproc; cmpl $1, %edi; jg callee; movl $7, %eax; ret\n"
        ".cfi_endproc; .size may_jump, . - may_jump\n");

int main(int count, char **arguments) {
    printf("%d\n", returns(count) + jumps(count) + jumps_through(count) + loops(5));
    printf("%d\n", may_jump(1) * 100 + may_jump(2));
    return jumps_to_import(" done") < 0;
}
