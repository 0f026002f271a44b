// Threads switch themselves on and off as fast as they can, while a timer's handler runs probes in the midst of it.
#include "../instrumenting/common.h"
#include <sys/time.h>
#include <vesper.h>

enum { THREADS = 3, ROUNDS = 100000 };

APART void wanted(void) { work(5); }
APART void unwanted(void) { work(5); }
APART void in_handler(void) { work(5); }
APART void handle(int signal) { in_handler(); STAY; }

APART void one_round(void) {
    vesper_start(VESPER_THREAD, VESPER_CURRENT), wanted();
    vesper_suspend(VESPER_THREAD, VESPER_CURRENT), unwanted();
    vesper_resume(VESPER_THREAD, VESPER_CURRENT), wanted();
    vesper_stop(VESPER_THREAD, VESPER_CURRENT), unwanted();
    STAY;
}

APART void *flicker(void *unused) {
    for (int round = 0; round < ROUNDS; round++) one_round();
    return unused;
}

int main(void) {
    pthread_t threads[THREADS];
    signal(SIGALRM, handle);
    for (int index = 0; index < THREADS; index++) pthread_create(&threads[index], 0, flicker, 0);
    pthread_sigmask(SIG_BLOCK, &(sigset_t){{1 << (SIGALRM - 1)}}, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
    for (int index = 0; index < THREADS; index++) pthread_join(threads[index], 0);
    printf("wanted %d\n", 2 * THREADS * ROUNDS);
}
