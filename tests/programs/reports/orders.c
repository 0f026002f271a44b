/* Known calls for the views of an instrumented run, with two threads that only wait. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int done;
static volatile long sink;

APART long tiny(long x) { return x + 1; }

/* Inlined in `price`, and called through a pointer by `main`. */
static inline long tax(long x) { return x * 3 + sink; }
static long (*volatile tax_apart)(long) = tax;

APART void price(long steps) {
    for (long i = 0; i < steps; i++) sink = tax(i);
}

APART void descend(int levels) {
    price(1000);
    if (levels > 1) descend(levels - 1);
    sink++;
}

APART int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

APART void sort(void) {
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, compare);
    sink = pair[0];
}

APART void *spare(void *unused) {
    pthread_mutex_lock(&lock);
    while (!done) pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(void) {
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, spare, NULL);
    for (long i = 0; i < 1000000; i++) sink = tiny(i);
    for (int i = 0; i < 7; i++) sort();
    descend(20);
    price(30000000);
    sink = tax_apart(1);
    usleep(20000);
    pthread_mutex_lock(&lock);
    done = 1;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}
