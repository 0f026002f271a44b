/* `stolen N` reads the clock for a second under N frames of about 400 bytes, as deep.c has, and prints the
   percentage of that time in which it was kept from running. Unlike a run's length, this does not depend on
   how fast a shared core happens to be. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

__attribute__((noinline)) void watch(void) {
    long start = now_ns(), last = start, stolen = 0;
    while (last - start < 1000000000L) {
        long now = now_ns();
        if (now - last > 1000) stolen += now - last;
        last = now;
    }
    printf("%.2f\n", 100.0 * stolen / (last - start));
}

__attribute__((noinline)) void down(int n) {
    volatile char pad[400];
    pad[0] = n;
    if (n) down(n - 1);
    else watch();
    pad[1] = pad[0];
}

int main(int argc, char **argv) {
    down(atoi(argv[1]));
    return 0;
}
