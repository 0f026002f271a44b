// One thread has a lock until another has been asleep on it for HOLD_MS.
#pragma once
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")
#define HOLD_MS 30

static volatile int waiter_tid;

static inline void nap(int ms) { usleep(ms * 1000); }

static inline long now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static inline void announce(void) { waiter_tid = syscall(SYS_gettid); }

static inline void await_sleeper(void) {
    while (!waiter_tid) nap(1);
    char path[64], line[32] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", waiter_tid);
    for (; strncmp(line, "202 ", 4); nap(1)) {
        FILE *file = fopen(path, "r");
        if (!fgets(line, sizeof line, file)) line[0] = 0;
        fclose(file);
    }
    waiter_tid = 0;
}

static void *timed(void *wait) {
    announce();
    long start = now_ns();
    ((void (*)(void))wait)();
    return (void *)(now_ns() - start);
}

// Prints how long the wait took by the program's own clock.
static inline void scene(const char *name, void (*wait)(void), void (*release)(void)) {
    pthread_t thread;
    void *ns;
    pthread_create(&thread, NULL, timed, (void *)wait);
    await_sleeper();
    nap(HOLD_MS);
    release();
    pthread_join(thread, &ns);
    printf("%s %ld\n", name, (long)ns);
}
