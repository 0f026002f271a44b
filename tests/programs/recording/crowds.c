/* `crowds KIND COUNT` makes threads or processes in awkward numbers or at awkward moments. */
#include "spin.h"
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>

static char **arguments;
static pthread_t threads[1000];

KEEP void *nap(void *microseconds) {
    usleep((long)microseconds);
    return NULL;
}

static void *exec_again(void *count) {
    char fewer[20];
    sprintf(fewer, "%ld", (long)count - 1);
    execl(arguments[0], arguments[0], "exec", fewer, NULL);
    exit(1);
}

KEEP void sparse_buffer(void) {
    volatile char buffer[16 << 10];
    buffer[0] = 0;
    SPIN(20);
    buffer[1] = buffer[0];
}

int main(int argc, char **argv) {
    const char *kind = (arguments = argv)[1];
    long count = atol(argv[2]);
    double start = clock_ms(CLOCK_MONOTONIC);
    if (!strcmp(kind, "exec") && count) {
        pthread_create(threads, NULL, exec_again, (void *)count);
        for (;;) pthread_create(threads, NULL, nap, NULL);
    }
    for (int i = 0; i < count; i++) {
        if (!strcmp(kind, "processes") && !fork()) return usleep(500000);
        if (!strcmp(kind, "threads")) pthread_create(threads + i, NULL, nap, (void *)1000000);
        if (!strcmp(kind, "naps")) pthread_create(threads, NULL, nap, (void *)3000), pthread_join(*threads, NULL);
    }
    if (!strcmp(kind, "threads")) pthread_join(threads[count - 1], NULL);
    if (!strcmp(kind, "sparse")) sparse_buffer();
    if (!strcmp(kind, "epoll")) {
        pid_t parent = getpid(), pest = fork();
        while (!pest && clock_ms(CLOCK_MONOTONIC) < start + 20000) kill(parent, SIGWINCH), usleep(5000);
        if (!pest) return 0;
        int ready = epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, count);
        printf("%d %.0f\n", ready, clock_ms(CLOCK_MONOTONIC) - start);
        kill(pest, SIGKILL);
    }
    while (wait(NULL) > 0) continue;
    return 0;
}
