// Prints what each of many calls returns, and errno after it. No profiler may change a line.
#define _GNU_SOURCE
#include <errno.h>
#include <semaphore.h>
#include <stdlib.h>

#include "scene.h"

#define SHOW(call) (errno = 77, status = (call), printf("%s %ld %d\n", #call, status, errno))

int old_init(pthread_cond_t *, void *), old_wait(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);
__asm__(".symver old_init, pthread_cond_init@GLIBC_2.2.5\n.symver old_wait, pthread_cond_timedwait@GLIBC_2.2.5");

static long status;
static pthread_mutex_t mutexes[12];
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static sem_t semaphore;

static void random_calls(void) {
    for (int i = 0; i < 1500; i++) {
        pthread_mutex_t *mutex = &mutexes[rand() % 12];
        int is_normal = (mutex - mutexes) % 3 == PTHREAD_MUTEX_NORMAL;
        clockid_t clock = rand() % 3;
        struct timespec *past = &(struct timespec){0, rand() % 4 ? 0 : 2000000000};
        switch (rand() % 12) {
        case 0: if (!is_normal) SHOW(pthread_mutex_lock(mutex)); break;
        case 1: if (!is_normal || mutex < mutexes + 6) SHOW(pthread_mutex_timedlock(mutex, past)); break;
        case 2: if (!is_normal || mutex < mutexes + 6) SHOW(pthread_mutex_clocklock(mutex, clock, past)); break;
        case 3: case 4: SHOW(pthread_mutex_unlock(mutex)); break;
        case 5:
            SHOW(pthread_rwlock_clockwrlock(&rwlock, clock, past));
            if (!status) SHOW(pthread_rwlock_rdlock(&rwlock)), SHOW(pthread_rwlock_unlock(&rwlock));
            break;
        case 6:
            SHOW(pthread_rwlock_timedrdlock(&rwlock, past));
            if (!status) SHOW(pthread_rwlock_timedwrlock(&rwlock, past)), SHOW(pthread_rwlock_unlock(&rwlock));
            break;
        case 7: SHOW(sem_timedwait(&semaphore, past)); break;
        case 8: SHOW(sem_clockwait(&semaphore, clock, past)); break;
        case 9: SHOW(sem_post(&semaphore)); break;
        case 10: SHOW(syscall(SYS_futex, &(int){rand() % 2}, 0, 0, past)); break;
        case 11: SHOW(syscall(SYS_close, -1)); break;
        }
    }
}

static void *dies_with(void *mutex) { return (void *)(long)pthread_mutex_lock(mutex); }

static void *cancels_itself(void *unused) {
    sem_post(&semaphore);
    pthread_cancel(pthread_self());
    sem_wait(&semaphore);
    return unused;
}

static void *waits_keeping_errno(void *empty) {
    announce();
    SHOW(sem_wait(empty));
    return NULL;
}

static void *run(void *(*work)(void *), void *argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, argument);
    pthread_join(thread, &argument);
    return argument;
}

int main(void) {
    pthread_mutexattr_t attributes;
    for (int i = 0; i < 12; i++) {
        pthread_mutexattr_init(&attributes);
        pthread_mutexattr_settype(&attributes, i % 3);
        pthread_mutexattr_setrobust(&attributes, i / 3 % 2);
        pthread_mutexattr_setprotocol(&attributes, i / 6 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
        pthread_mutex_init(&mutexes[i], &attributes);
    }
    sem_init(&semaphore, 0, 0);
    srand(9);
    random_calls();

    pthread_mutex_t robust, plain = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    run(dies_with, &robust);
    SHOW(pthread_mutex_lock(&robust));
    SHOW(pthread_mutex_unlock(&robust));
    SHOW(pthread_mutex_lock(&robust));
    SHOW((long)run(dies_with, &robust));
    SHOW(run(cancels_itself, NULL) == PTHREAD_CANCELED);
    SHOW(pthread_join(pthread_self(), NULL));

    sem_t empty;
    pthread_t thread;
    sem_init(&empty, 0, 0);
    pthread_create(&thread, NULL, waits_keeping_errno, &empty);
    await_sleeper();
    sem_post(&empty);
    pthread_join(thread, NULL);

    // The old layout is one pointer. The new function would write past it.
    long old[6] = {0};
    old_init((pthread_cond_t *)old, NULL);
    pthread_mutex_lock(&plain);
    SHOW(old_wait((pthread_cond_t *)old, &plain, &(struct timespec){0}));
    SHOW(old[0] > 4096 && !(old[1] | old[2] | old[3] | old[4] | old[5]));
    long new[6] = {0};
    SHOW(pthread_cond_timedwait((pthread_cond_t *)new, &plain, &(struct timespec){0}));
    SHOW(new[0] < 4096);

    // Now with threads, the hooks go another way.
    random_calls();
}
