// Three stages, each of which calls `step` a number of times of its own.
#include <stdio.h>

#define KEEP __attribute__((noinline))

static volatile int sink;

KEEP void step(void) {
    for (int turn = 0; turn < 30 + sink % 1; turn++) sink++;
}

KEEP void steps(int count) {
    while (count--) step();
    sink++;
}

KEEP void load(void) { steps(1), sink++; }
KEEP void solve(void) { steps(20), sink++; }
// This one ends in a tail jump.
KEEP void save(void) { steps(300); }

KEEP int tiny(void) { return sink; }

int also_inlined(int n) { return n * sink; }

// It has no unwind table.
__asm__(".text; .type by_hand, @function; by_hand: xorl %eax, %eax; .nops 8; ret; .size by_hand, . - by_hand");

int main(int count, char **arguments) {
    load();
    solve();
    steps(4000);
    save();
    steps(50000);
    printf("%d\n", tiny() + also_inlined(count));
}
