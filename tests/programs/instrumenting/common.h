#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if defined(__clang__)
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

/* After a call, it keeps that from being a tail call. */
#define STAY __asm__ volatile("")

static volatile unsigned long sink;

static inline __attribute__((always_inline)) void work(long rounds) {
    for (volatile long round = 0; round < rounds; round++) {}
}

static inline __attribute__((always_inline)) double seconds(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
