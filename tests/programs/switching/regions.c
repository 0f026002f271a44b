// Switches recording on in awkward places. Only `wanted` is called while it is on.
#include "../instrumenting/common.h"
#include <setjmp.h>
#include <ucontext.h>
#include <vesper.h>

APART void wanted(void) { work(5); }
APART void unwanted(void) { work(5); }
#define ON vesper_start(VESPER_SESSION, VESPER_CURRENT)
#define OFF vesper_stop(VESPER_SESSION, VESPER_CURRENT)
#define REGION unwanted(), ON, wanted(), OFF, unwanted()

APART int compare(const void *a, const void *b) { return REGION, 0; }
APART void sort(void) { qsort((int[]){1, 2}, 2, sizeof(int), compare); STAY; }

APART void handle(int signal) { REGION; STAY; }
APART void interrupt(void) { raise(SIGUSR1); STAY; }

APART void descend(int depth) { depth ? descend(depth - 1) : (REGION); STAY; }

APART void with_array(int size) {
    _Alignas(64) volatile char aligned[64], varying[size];
    aligned[0] = varying[0] = 0;
    REGION;
    STAY;
}

APART void switch_on(void) { ON; STAY; }
APART void switch_off(void) { OFF; STAY; }
APART void across_returns(void) { switch_on(), wanted(), switch_off(), unwanted(); STAY; }

static jmp_buf back;
APART void jump(void) { ON, longjmp(back, 1); }
APART void across_a_jump(void) { setjmp(back) ? wanted(), OFF : (jump(), 0); STAY; }

static ucontext_t home, away;
APART void pause_fiber(void) { swapcontext(&away, &home), wanted(); STAY; }
APART void fiber(void) { pause_fiber(); STAY; }
APART void across_fibers(void) {
    static char stack[1 << 16];
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack}, away.uc_link = &home;
    makecontext(&away, fiber, 0);
    swapcontext(&home, &away);
    ON, swapcontext(&home, &away), wanted(), OFF;
    STAY;
}

APART void in_a_child(void) {
    if (!fork()) REGION, _exit(0);
    wait(0);
    STAY;
}

APART void *in_a_thread(void *unused) { return REGION, unused; }

int main(void) {
    signal(SIGUSR1, handle);
    // The second time round, the gate has had time to close.
    for (int round = 0; round < 2; round++) {
        pthread_t thread;
        sort(), interrupt(), descend(100), with_array(100 + round), across_returns(), across_a_jump(), across_fibers();
        in_a_child();
        pthread_create(&thread, 0, in_a_thread, 0), pthread_join(thread, 0);
        usleep(150000);
    }
    puts("finished");
}
