// Prints the nanoseconds of a lock and an unlock that meet no one: a mutex before there are threads, then each kind.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { PAIRS = 20000, BURSTS = 200 };

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

#define MEASURE(take, give)                                 \
    do {                                                    \
        double best = 1e18;                                 \
        for (int burst = 0; burst < BURSTS; burst++) {      \
            double start = now_ns();                        \
            for (int i = 0; i < PAIRS; i++) take, give;     \
            double took = now_ns() - start;                 \
            best = took < best ? took : best;               \
        }                                                   \
        printf("%f\n", best / PAIRS);                       \
    } while (0)

static void *sleeps(void *unused) { return pause(), unused; }

int main(void) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    static sem_t semaphore;
    pthread_t thread;
    sem_init(&semaphore, 0, 1);
    MEASURE(pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex));
    pthread_create(&thread, NULL, sleeps, NULL);
    MEASURE(pthread_mutex_lock(&mutex), pthread_mutex_unlock(&mutex));
    MEASURE(pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock));
    MEASURE(pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock));
    MEASURE(sem_wait(&semaphore), sem_post(&semaphore));
}
