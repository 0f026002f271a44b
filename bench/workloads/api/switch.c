// `switch PAUSE_US` prints what a Start, a Stop and a getppid take, in nanoseconds, with ten calls open.
// Each is timed up to the end of the next call, whose probes do the work that a switch leaves to them.
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <vesper.h>
#include <x86intrin.h>

enum { ROUNDS = 2001, OPEN_CALLS = 10 };

static double ticks_per_ns;
static unsigned long pause_ticks, times[4][ROUNDS];

__attribute__((noipa)) void next_call(void) {
    for (volatile int round = 0; round < 1; round++) {}
}

#define TIME(column, work) \
    do { \
        for (unsigned long start = __rdtsc(); __rdtsc() - start < pause_ticks;) {} \
        next_call(); \
        unsigned long start = __rdtsc(); \
        work; \
        next_call(); \
        times[column][round] = __rdtsc() - start; \
    } while (0)

static inline __attribute__((always_inline)) void bare_getppid(void) {
    long result;
    __asm__ volatile("syscall" : "=a"(result) : "a"(SYS_getppid) : "rcx", "r11");
}

__attribute__((noipa)) void descend(int depth) {
    if (depth > 1) descend(depth - 1);
    for (int round = 0; round < ROUNDS && depth == 1; round++) {
        TIME(0, (void)0);
        TIME(1, vesper_start(VESPER_SESSION, VESPER_CURRENT) && (abort(), 0));
        TIME(2, vesper_stop(VESPER_SESSION, VESPER_CURRENT) && (abort(), 0));
        TIME(3, bare_getppid());
    }
    __asm__ volatile("");
}

static int compare(const void *a, const void *b) { return (*(long *)a > *(long *)b) - (*(long *)a < *(long *)b); }

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int count, char **words) {
    double start_ns = now_ns(), start = __rdtsc();
    usleep(20000);
    ticks_per_ns = (__rdtsc() - start) / (now_ns() - start_ns);
    pause_ticks = atof(words[1]) * 1000 * ticks_per_ns;
    descend(OPEN_CALLS - 1);
    for (int column = 0; column < 4; column++) qsort(times[column], ROUNDS, sizeof **times, compare);
    for (int column = 1; column < 4; column++)
        printf("%.1f\n", ((double)times[column][ROUNDS / 2] - times[0][ROUNDS / 2]) / ticks_per_ns);
}
