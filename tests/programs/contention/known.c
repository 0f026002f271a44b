#define _GNU_SOURCE
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <threads.h>

#include "scene.h"

pthread_mutex_t orders = PTHREAD_MUTEX_INITIALIZER, stock = PTHREAD_MUTEX_INITIALIZER, robust, *account;
pthread_mutex_t quiet = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t prices = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
sem_t slots;
mtx_t plain;

// The holder leaves by a jump to the unlock, and so has no frame there.
#define PAIR(name, take, give)                    \
    FRAME void waits_##name(void) {               \
        take;                                     \
        give;                                     \
        NO_TAIL_CALL;                             \
    }                                             \
    FRAME void holds_##name(void) { give; }       \
    FRAME void ends_##name(void) {                \
        holds_##name();                           \
        NO_TAIL_CALL;                             \
    }
PAIR(orders, pthread_mutex_lock(&orders), pthread_mutex_unlock(&orders))
PAIR(robust, pthread_mutex_lock(&robust), pthread_mutex_unlock(&robust))
PAIR(account, pthread_mutex_lock(account), pthread_mutex_unlock(account))
PAIR(prices, pthread_rwlock_rdlock(&prices), pthread_rwlock_unlock(&prices))
PAIR(slots, sem_wait(&slots), sem_post(&slots))
PAIR(plain, mtx_lock(&plain), mtx_unlock(&plain))

FRAME void waits_ready(void) {
    pthread_mutex_lock(&quiet);
    pthread_cond_wait(&ready, &quiet);
    pthread_mutex_unlock(&quiet);
    NO_TAIL_CALL;
}
FRAME void signals_ready(void) { pthread_cond_signal(&ready); }

#define SCENE(name, take) \
    take;                 \
    scene(#name, waits_##name, ends_##name)

static void kinds(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&robust, &attributes);
    account = calloc(1, sizeof *account);
    mtx_init(&plain, mtx_plain);
    sem_init(&slots, 0, 0);
    SCENE(orders, pthread_mutex_lock(&orders));
    SCENE(robust, pthread_mutex_lock(&robust));
    SCENE(account, pthread_mutex_lock(account));
    SCENE(prices, pthread_rwlock_wrlock(&prices));
    SCENE(slots, );
    SCENE(plain, mtx_lock(&plain));
    scene("ready", waits_ready, signals_ready);
    for (int i = 0; i < 1000; i++) pthread_mutex_lock(&stock), pthread_mutex_unlock(&stock);
}

// Each wait gives up at once, so their number is known, and all are too short for the log.
FRAME void *gives_up(void *unused) {
    for (int i = 0; i < 2000; i++)
        if (pthread_mutex_timedlock(&orders, &(struct timespec){0}) != ETIMEDOUT) abort();
    return unused;
}

static void many(void) {
    pthread_t threads[4];
    pthread_mutex_lock(&orders);
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, gives_up, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

FRAME void *restocks(void *unused) {
    pthread_setname_np(pthread_self(), "restocker");
    pthread_mutex_lock(&stock);
    announce();
    pthread_mutex_lock(&orders);
    return unused;
}

FRAME void *sells(void *unused) {
    pthread_setname_np(pthread_self(), "seller");
    pthread_t other;
    pthread_mutex_lock(&orders);
    pthread_create(&other, NULL, restocks, NULL);
    await_sleeper();
    announce();
    *(volatile int *)unused = 1;
    pthread_mutex_lock(&stock);
    return unused;
}

static void deadlock(void) {
    pthread_t thread;
    volatile int is_last = 0;
    pthread_create(&thread, NULL, sells, (void *)&is_last);
    while (!is_last) nap(1);
    await_sleeper();
    nap(250);
    raise(SIGKILL);
}

FRAME void *is_cancelled(void *unused) {
    announce();
    sem_wait(&slots);
    return unused;
}

static void cancel(void) {
    pthread_t thread;
    sem_init(&slots, 0, 0);
    pthread_create(&thread, NULL, is_cancelled, NULL);
    await_sleeper();
    nap(120);
    pthread_cancel(thread);
    pthread_join(thread, NULL);
}

// The child has its parent's waiter in memory, but no such thread.
static void forks_and_releases(void) {
    if (!fork()) {
        holds_orders();
        SCENE(orders, pthread_mutex_lock(&orders));
        exit(0);
    }
    wait(NULL);
    holds_orders();
}

static void leaves_a_thread_on_a_semaphore(void) {
    pthread_t thread;
    sem_init(&slots, 0, 0);
    pthread_create(&thread, NULL, is_cancelled, NULL);
    await_sleeper();
    nap(120);
    SCENE(orders, pthread_mutex_lock(&orders));
}

// Its parent is Vesper, which then reads several slices' worth at once.
static void starves_and_releases(void) {
    kill(getppid(), SIGSTOP);
    nap(450);
    kill(getppid(), SIGCONT);
    holds_orders();
}

int main(int count, char **words) {
    const char *mode = count > 1 ? words[1] : "kinds";
    if (!strcmp(mode, "kinds")) kinds();
    if (!strcmp(mode, "many")) many();
    if (!strcmp(mode, "deadlock")) deadlock();
    if (!strcmp(mode, "cancel")) cancel();
    if (!strcmp(mode, "condition")) scene("ready", waits_ready, signals_ready);
    if (!strcmp(mode, "leaves")) leaves_a_thread_on_a_semaphore();
    if (!strcmp(mode, "hangs")) leaves_a_thread_on_a_semaphore(), raise(SIGKILL);
    if (!strcmp(mode, "starves")) pthread_mutex_lock(&orders), scene("orders", waits_orders, starves_and_releases);
    if (!strcmp(mode, "fork")) pthread_mutex_lock(&orders), scene("orders", waits_orders, forks_and_releases);
}
