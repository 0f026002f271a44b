/* `stolen N CALLS` reads the clock for a second under N frames of about 400 bytes, as deep.c has, going down
   and back CALLS times. It prints the percentage of the time in which it was kept from running. Unlike a
   run's length, that does not depend on how fast a shared core happens to be. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long watched, stolen;

static long now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

__attribute__((noinline)) void watch(long length) {
    long start = now_ns(), last = start;
    while (last - start < length) {
        long now = now_ns();
        if (now - last > 1000) stolen += now - last;
        last = now;
    }
    watched += last - start;
}

__attribute__((noinline)) void down(int n, long length) {
    volatile char pad[400];
    pad[0] = n;
    if (n) down(n - 1, length);
    else watch(length);
    pad[1] = pad[0];
}

int main(int argc, char **argv) {
    int calls = atoi(argv[2]);
    for (int i = 0; i < calls; i++) down(atoi(argv[1]), 1000000000L / calls);
    printf("%.2f\n", 100.0 * stolen / watched);
    return 0;
}
