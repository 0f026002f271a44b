/* Two threads, a recursion, an inlined function, an allocation, and calls too short to time. */
#include "../recording/spin.h"
#include <pthread.h>

static volatile unsigned sink;
static void *volatile kept;

static inline __attribute__((always_inline)) void spin_inline(void) { SPIN(40); }
KEEP void price(void) {
    kept = malloc(5000);
    spin_inline();
}
KEEP void tax(void) { SPIN(80); }
KEEP void tiny(void) { sink++; }

KEEP void descend(int levels) {
    if (levels) descend(levels - 1);
    else price();
    NO_TAIL_CALL;
}

static void *worker(void *unused) {
    pthread_setname_np(pthread_self(), "worker");
    tax();
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    descend(3);
    for (int i = 0; i < 3000000; i++) tiny();
    return pthread_join(thread, NULL);
}
