// Each thread first uses a library's thread-local storage in a signal handler, most often from inside `malloc`.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Too large for the thread's cache, so `malloc` takes its lock.
#define BLOCK 8192

int tally(void);
static volatile sig_atomic_t result;
static sem_t started;

static void handle(int signal) { result = tally(); }

static void *allocate_until_handled(void *unused) {
    for (long round = 0; !result; round++) {
        void *volatile block = malloc(BLOCK);
        free(block);
        if (round == 0) sem_post(&started);
    }
    return 0;
}

int main(void) {
    int handled = 0;
    alarm(60);
    signal(SIGUSR1, handle);
    sem_init(&started, 0, 0);
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        result = 0;
        pthread_create(&thread, 0, allocate_until_handled, 0);
        sem_wait(&started);
        usleep(100);
        pthread_kill(thread, SIGUSR1);
        pthread_join(thread, 0);
        handled += result;
    }
    printf("handled %d\n", handled);
}
