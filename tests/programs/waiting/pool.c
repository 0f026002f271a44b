/* Forty threads with nothing to do, and a stretch that matters: `work`, `nap`, or `query` in another thread. */
#include "../recording/spin.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/time.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs = PTHREAD_COND_INITIALIZER;

KEEP void *spare(void *unused) {
    pthread_mutex_lock(&mutex);
    for (;;) pthread_cond_wait(&jobs, &mutex);
}

KEEP void *housekeeper(void *unused) {
    for (;;) usleep(100000);
}

KEEP void work(void) { SPIN(300); }

KEEP void nap(void) {
    usleep(500000);
    NO_TAIL_CALL;
}

KEEP void *query(void *unused) {
    int sockets[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, 500000}, sizeof(struct timeval));
    recv(sockets[0], &unused, 1, 0);
    return 0;
}

int main(int count, char **arguments) {
    pthread_t thread;
    for (int i = 0; i < 40; i++) pthread_create(&thread, 0, spare, 0);
    if (!strcmp(arguments[1], "query")) return pthread_create(&thread, 0, query, 0), pthread_join(thread, 0);
    pthread_create(&thread, 0, housekeeper, 0);
    if (!strcmp(arguments[1], "work")) work();
    else nap();
}
