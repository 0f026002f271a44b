/* Prints the nanoseconds that two reads of the time stamp counter take. */
#include <stdio.h>
#include <time.h>
#include <x86intrin.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void) {
    enum { PAIRS = 15000000 };
    double start = now();
    for (int i = 0; i < PAIRS; i++) __rdtsc(), __rdtsc();
    printf("%.3f\n", (now() - start) / PAIRS);
}
