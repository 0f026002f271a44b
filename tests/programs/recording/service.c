/* Runs until its input ends, with one busy thread and one that sleeps. It exits 0 only if no wait of its
   own was disturbed. Each line of input is answered with the number of timers in the process. */
#include "spin.h"
#include <pthread.h>
#include <sys/epoll.h>

void run(int ms);

KEEP void *serve(void *unused) {
    for (;;) run(5);
    return unused;
}

KEEP void *doze(void *unused) {
    struct epoll_event event;
    for (int poller = epoll_create1(0);;)
        if (usleep(20000) || epoll_wait(poller, &event, 1, 20)) exit(3);
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    pthread_create(&thread, NULL, doze, NULL);
    char line[200];
    do {
        int timers = 0;
        FILE *list = fopen("/proc/self/timers", "r");
        while (list && fgets(line, sizeof line, list)) timers += !strncmp(line, "ID:", 3);
        dprintf(1, "%d timers\n", timers);
    } while (fgets(line, sizeof line, stdin));
    return ferror(stdin);
}
