/* A known split: `load` computes for 0.15 s, and then, on a thread of its own, `lookup` spends 0.3 s in the
   C library. The thread takes its name from the first argument. */
#define _GNU_SOURCE
#include <pthread.h>
#include <string.h>
#include <time.h>

static char shelf[1 << 16], order[1 << 16];
static int (*volatile compare)(const void *, const void *, size_t) = memcmp;
static volatile unsigned long sink;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

__attribute__((noipa)) void load(void) {
    while (cpu_seconds() < 0.15)
        for (int i = 0; i < 500000; i++) sink += i;
}

__attribute__((noipa)) void lookup(void) {
    while (cpu_seconds() < 0.3)
        for (int i = 0; i < 500; i++) sink += compare(shelf, order, sizeof shelf); /* costly */
}

static void *checkout(void *name) {
    pthread_setname_np(pthread_self(), name);
    lookup();
    return 0;
}

int main(int argc, char **argv) {
    pthread_t thread;
    load();
    pthread_create(&thread, 0, checkout, argc > 1 ? argv[1] : "till");
    pthread_join(thread, 0);
}
