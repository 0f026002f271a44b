// Throws through a function whose first instruction is a call, from a fault, and by leaving a thread.
#include "../instrumenting/common.h"

extern "C" {
APART void released() { work(1); }
APART __attribute__((force_align_arg_pointer)) void thrower() { throw 1; }
void starts_with_call();
__asm__(".text\n.type starts_with_call, @function\nstarts_with_call: .cfi_startproc\n"
        "call thrower\nret\n.cfi_endproc\n.size starts_with_call, . - starts_with_call");

APART void handler(int) { throw 2; }
APART void faults() { sink = *(volatile long *)sink; }
APART void leaves() { pthread_exit(0); }

APART void *guarded(void *end) {
    struct Guard { ~Guard() { released(); } } guard;
    ((void (*)())end)();
    return 0;
}
}

int main() {
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, 0);
    for (int round = 0; round < 20; round++) {
        try { guarded((void *)(round % 2 ? faults : starts_with_call)); } catch (int kind) { printf("%d\n", kind); }
    }
    pthread_t thread;
    pthread_create(&thread, 0, guarded, (void *)leaves);
    pthread_join(thread, 0);
}
