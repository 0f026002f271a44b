/* C89, so that the headers are tested as that too. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A function that takes 40 ms of CPU time, and makes over ten system calls. */
#define WORK(name)                                                                                    \
    __attribute__((noinline)) void name(void) {                                                       \
        struct timespec start, now;                                                                   \
        volatile int i;                                                                               \
        for (i = 0; i < 10; i++) getppid();                                                           \
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);                                               \
        do {                                                                                          \
            for (i = 0; i < 300000; i++) __asm__ volatile("" : : "g"(#name));                         \
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);                                             \
        } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 40000000);  \
    }

#define EXPECT(call, wanted)                                                                          \
    do {                                                                                              \
        int found = (call);                                                                           \
        if (found != (wanted)) printf("%s gave %d, not %s\n", #call, found, #wanted), failures++;     \
    } while (0)

static int failures;
