/* `stress KIND COUNT` prints COUNT when it has called `work`, which allocates one block and waits once for a lock:
   threads    in each of COUNT threads, all at once
   processes  in each of COUNT processes, one after another; every tenth runs a new program
   recursion  1,000 times, spread over a recursion that is COUNT deep
   service    COUNT times, ten a second, in turn in the first thread, in a new thread and in a new program */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))

static pthread_barrier_t everyone;
static char *self;

static long cpu_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

KEEP static void spin(long us) {
    for (long end = cpu_us() + us; cpu_us() < end;)
        for (volatile int turn = 0; turn < 20000; turn++) continue;
}

KEEP static void work(long spin_us) {
    void *volatile block = malloc(64);
    sem_t never;
    sem_init(&never, 0, 0);
    sem_timedwait(&never, &(struct timespec){-1, 0});
    if (spin_us) spin(spin_us);
    free(block);
}

static void *in_crowd(void *unused) {
    pthread_barrier_wait(&everyone);
    work(500);
    pthread_barrier_wait(&everyone);
    return unused;
}

static void *alone(void *unused) {
    work(500);
    return unused;
}

static void threads(long count) {
    pthread_t *all = calloc(count, sizeof *all);
    pthread_barrier_init(&everyone, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(all + i, NULL, in_crowd, NULL)) exit(1);
    for (long i = 0; i < count; i++) pthread_join(all[i], NULL);
}

static void child(int execs) {
    int status;
    if (!fork()) {
        if (execs) execl(self, self, "child", "1", NULL);
        else work(0);
        _exit(execs);
    }
    if (wait(&status) < 0 || status) exit(1);
}

KEEP static void descend(long levels, long gap) {
    if (levels % gap == 1) work(levels == 1 ? 100000 : 0);
    if (levels > 1) descend(levels - 1, gap);
    __asm__ volatile(""); /* No tail call. */
}

static void serve(long turns) {
    pthread_t thread;
    for (long turn = 0; turn < turns; turn++) {
        if (turn % 10 == 0) child(1);
        else if (turn % 10 > 2) work(500);
        else if (pthread_create(&thread, NULL, alone, NULL) || pthread_join(thread, NULL)) exit(1);
        usleep(100000);
    }
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    const char *kind = argv[1];
    long count = atol(argv[2]);
    self = argv[0];
    if (!strcmp(kind, "child")) return work(0), 0;
    if (!strcmp(kind, "threads")) threads(count);
    if (!strcmp(kind, "recursion")) descend(count, count / 1000);
    if (!strcmp(kind, "service")) serve(count);
    for (long i = 0; i < count && !strcmp(kind, "processes"); i++) child(i % 10 == 0);
    printf("%ld\n", count);
    return 0;
}
