/* Timer signals interrupt probes at any instruction. `signals alternate` handles them on a small stack that
   lies above the thread's own. */
#include "common.h"
#include <sys/auxv.h>
#include <sys/time.h>

static volatile long handled;

APART void shared(void) { work(1); }
APART void in_handler(void) { shared(); STAY; }
APART void handler(int signal) { in_handler(); shared(); handled++; }
APART void busy(void) { shared(); shared(); STAY; }

static void mask(int how) {
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(how, &alarm, 0);
}

static size_t stack_size;

APART void *thread(void *stack) {
    sigaltstack(&(stack_t){stack, 0, stack_size}, 0);
    mask(SIG_UNBLOCK);
    long rounds = 0;
    for (; handled < 5000; rounds++) busy();
    mask(SIG_BLOCK);
    printf("handler %ld\nbusy %ld\nshared %ld\n", handled, rounds, 2 * (handled + rounds));
    return 0;
}

int main(int count, char **arguments) {
    char stack[65536];
    memset(stack, 'x', sizeof stack);
    stack_size = (getauxval(AT_MINSIGSTKSZ) ?: 4096) + 2048;
    char *lowest = stack + sizeof stack - stack_size;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = count > 1 ? SA_ONSTACK : 0}, 0);
    mask(SIG_BLOCK);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
    pthread_t id;
    pthread_create(&id, 0, thread, lowest);
    pthread_join(id, 0);
    while (lowest > stack && lowest[-1] == 'x') lowest--;
    return lowest != stack;
}
