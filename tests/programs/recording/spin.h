/* Work is measured in CPU time, so that the answers hold on a busy machine. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
/* Placed after a call, it keeps that call from becoming a jump. */
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

static inline double clock_ms(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

#define cpu_ms() clock_ms(CLOCK_THREAD_CPUTIME_ID)
/* Reading that clock lets a busy scheduler switch threads between ticks, which starves a CPU timer of its chances
   to fire. So it is read only once the wall clock says that the time may be up. */
#define FOR_CPU_MS(ms)                                                     \
    for (double end = cpu_ms() + (ms), left; (left = end - cpu_ms()) > 0;) \
        for (double due = clock_ms(CLOCK_MONOTONIC) + left; clock_ms(CLOCK_MONOTONIC) < due;)
#define SPIN(ms) FOR_CPU_MS(ms) for (int i = 300000 + 20000 * (ms); i > 0; i--) __asm__ volatile("")
