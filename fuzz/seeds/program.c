// A little of all that a profile can hold: threads, a child, marks, allocations, and a wait for a lock.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <vesper.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile block;
static volatile int sum;

static inline void add(void) {
    for (int i = 0; i < 20000; i++) sum += i;
}

__attribute__((noinline)) void work(int depth) {
    if (depth > 0) work(depth - 1);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 500; clock() < end;) add();
    block = malloc(100 << depth);
    if (depth != 1) free(block);
}

static void *waiter(void *unused) {
    pthread_mutex_lock(&lock);
    work(0);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(void) {
    if (fork() == 0) return work(0), 0;
    pthread_t thread;
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, waiter, NULL);
    work(2);
    vesper_mark(1, "half");
    usleep(5000);
    pthread_mutex_unlock(&lock);
    pthread_join(thread, NULL);
    wait(NULL);
    return 0;
}
