/* A known split of CPU time: 20% in main's thread, 30% in a thread that blocks every signal, and 50% in a
   grandchild that runs another program. */
#include "spin.h"
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

KEEP void fifth(void) { SPIN(300); }
KEEP void three_tenths(void) { SPIN(450); }
KEEP void half(void) { SPIN(750); }

static void *worker(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_setname_np(pthread_self(), "worker");
    three_tenths();
    return unused;
}

int main(int argc, char **argv) {
    if (argc > 1) {
        half();
        return 7;
    }
    if (!fork()) {
        if (!fork()) execl(argv[0], argv[0], "second half", NULL);
        wait(NULL);
        _exit(0);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, worker, NULL);
    fifth();
    pthread_join(thread, NULL);
    wait(NULL);
    return 0;
}
