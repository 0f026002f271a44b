// Four threads that spend about half of their work under one mutex.
#include <pthread.h>

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;

static void work(void) {
    for (int i = 0; i < 2000; i++) __asm__ volatile("");
}

static void *books(void *unused) {
    for (int i = 0; i < 50000; i++) {
        work();
        pthread_mutex_lock(&ledger);
        work();
        pthread_mutex_unlock(&ledger);
    }
    return unused;
}

int main(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, books, NULL);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}
