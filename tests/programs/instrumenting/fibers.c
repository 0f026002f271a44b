/* Two fibers yield from nested calls. The last turns are taken on another thread. */
#include "common.h"
#include <ucontext.h>

static ucontext_t scheduler, fibers[2];

APART void yield(int fiber) { swapcontext(&fibers[fiber], &scheduler); STAY; }
APART void in_red(void) { work(10); }
APART void in_blue(void) { work(10); }
APART void in_scheduler(void) { usleep(100); STAY; }
APART void red_step(void) { yield(0); in_red(); STAY; }
APART void blue_step(void) { yield(1); in_blue(); STAY; }
APART void red(void) { for (;;) red_step(); }
APART void blue(void) { for (;;) blue_step(); }

APART void *schedule(void *turns) {
    for (long turn = 0; turn < (long)turns; turn++) {
        swapcontext(&scheduler, &fibers[turn % 2]);
        in_scheduler();
    }
    return 0;
}

int main(void) {
    for (int i = 0; i < 2; i++) {
        getcontext(&fibers[i]);
        fibers[i].uc_stack = (stack_t){malloc(65536), 0, 65536};
        makecontext(&fibers[i], i ? blue : red, 0);
    }
    schedule((void *)202);
    pthread_t thread;
    pthread_create(&thread, 0, schedule, (void *)100);
    pthread_join(thread, 0);
    puts("done");
}
