/* Each of 500 fibers starts the next. `ring ucontext` uses the C library's; `ring own` switches by itself. */
#include "common.h"
#include <ucontext.h>

enum { FIBERS = 500, STACK = 65536 };
static ucontext_t contexts[FIBERS + 1];
static void *saved[FIBERS + 1];
static int is_own, started;

void hop(void **from, void *to);
__asm__(".text\nhop: push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx; ret\n");

APART void change(int from, int to) {
    if (is_own) hop(&saved[from], saved[to]);
    else swapcontext(&contexts[from], &contexts[to]);
    STAY;
}

APART void pass(int self) { change(self, (self + 1) % FIBERS); STAY; }

APART void body(void) {
    int self = started++;
    for (int round = 0; round < 5; round++) pass(self);
    change(self, FIBERS);
    abort();
}

int main(int count, char **arguments) {
    is_own = !strcmp(arguments[1], "own");
    char *stacks = malloc(FIBERS * STACK);
    for (int i = 0; i < FIBERS; i++) {
        char *stack = stacks + (FIBERS - 1 - i) * STACK;
        void **top = (void **)(stack + STACK) - 2;
        if (is_own) {
            top[0] = body, top[1] = 0, saved[i] = top - 6;
        } else {
            getcontext(&contexts[i]);
            contexts[i].uc_stack = (stack_t){stack, 0, STACK};
            makecontext(&contexts[i], body, 0);
        }
    }
    change(FIBERS, 0);
    printf("%d\n", started);
}
