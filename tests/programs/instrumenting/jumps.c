/* Leaves frames by longjmp, also from a signal handler. `jumps alternate` gives that a stack in main's frame. */
#include "common.h"
#include <setjmp.h>

static sigjmp_buf back;

APART void third(void) { siglongjmp(back, 1); }
APART void second(void) { third(); STAY; }
APART void first(void) { second(); STAY; }
APART void handler(int signal) { first(); STAY; }
APART void after(void) { work(2); }

APART void run(int rounds, int by_signal) {
    for (volatile int round = 0; round < rounds; round++) {
        if (!sigsetjmp(back, by_signal)) by_signal ? raise(SIGUSR1) : (first(), 0);
        after();
    }
}

int main(int count, char **arguments) {
    char stack[65536];
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = count > 1 ? SA_ONSTACK : 0}, 0);
    run(100000, 0);
    run(100, 1);
    puts("done");
}
