/* `stacks SHAPE` spins in `leaf` under a stack that is hard to unwind. */
#include "spin.h"
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static int spin_ms = 300;

KEEP void leaf(void) { SPIN(spin_ms); }

KEEP void down(int depth) {
    volatile char pad[1000];
    pad[0] = 0;
    if (depth) down(depth - 1);
    else leaf();
    pad[999] = pad[0];
}

KEEP void one_large_frame(void) {
    volatile char pad[128 << 10];
    pad[0] = 0;
    leaf();
    pad[1] = pad[0];
}

KEEP void realigned(int length) {
    volatile char aligned[64] __attribute__((aligned(64))), variable[length];
    aligned[0] = variable[0] = 0;
    leaf();
    aligned[1] = variable[0];
}

KEEP void *deep_thread(void *unused) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    down(200);
    return unused;
}

/* Two roots under frames that look alike and lie at the same addresses. Each leaf knows its root. */
static jmp_buf back;
static int phase_ms, by_longjmp;

KEEP void left_leaf(void) { SPIN(phase_ms); }
KEEP void right_leaf(void) { SPIN(phase_ms + 0.01); }

KEEP void alike(int depth, void (*end)(void)) {
    volatile char pad[1000] = {0};
    if (depth) alike(depth - 1, end);
    else end();
    if (by_longjmp) longjmp(back, 1);
    pad[1] = pad[0];
}

KEEP void left_root(void) { alike(200, left_leaf); NO_TAIL_CALL; }
KEEP void right_root(void) { alike(200, right_leaf); NO_TAIL_CALL; }

KEEP void alternate_roots(void) {
    FOR_CPU_MS(600) {
        if (!setjmp(back)) left_root();
        if (!setjmp(back)) right_root();
    }
}

KEEP void read_clock(void) {
    FOR_CPU_MS(300) for (int i = 0; i < 10000; i++) clock_ms(CLOCK_MONOTONIC);
}

static volatile int handled;
static sigjmp_buf escape;

KEEP void handler(int signal) {
    leaf();
    handled++;
    if (signal == SIGILL) siglongjmp(escape, 1);
}

KEEP void tiny(void) { NO_TAIL_CALL; }

KEEP void interrupted(void) {
    while (handled < 30) {
        int before = handled;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, NULL);
        while (handled == before) tiny();
    }
}

/* The byte before `faults_at_once` belongs to a function with another frame. `bare` has no unwind entry,
   and follows that same function. `hopeless` keeps its return address where no one could find it. */
void faults_at_once(void), bare(long), hopeless(long);
#define FUNCTION(name, body) ".globl " #name "\n.type " #name ",@function\n" #name ":\n" body "\n.size " #name ",.-" #name "\n"
#define WRONG_NEIGHBOUR ".cfi_startproc\nsub $4088,%rsp\n.cfi_adjust_cfa_offset 4088\nud2\n.cfi_endproc"
__asm__(".text\n"
        FUNCTION(first_neighbour, WRONG_NEIGHBOUR) FUNCTION(faults_at_once, ".cfi_startproc\nud2\n.cfi_endproc")
        FUNCTION(second_neighbour, WRONG_NEIGHBOUR) FUNCTION(bare, "push %rbx\n1: dec %rdi\njnz 1b\npop %rbx\nret")
        FUNCTION(hopeless, "pop %rax\n1: dec %rdi\njnz 1b\njmp *%rax"));

int main(int argc, char **argv) {
    const char *shape = argv[1];
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGILL, &action, NULL);
    if (!strcmp(shape, "alternate")) sigaltstack(&(stack_t){.ss_sp = malloc(1 << 20), .ss_size = 1 << 20}, NULL);
    if (!strcmp(shape, "blocked")) sigprocmask(SIG_BLOCK, &(sigset_t){{1 << (SIGURG - 1)}}, NULL);

    if (!strcmp(shape, "deep") || !strcmp(shape, "blocked")) down(argc > 2 ? atoi(argv[2]) : 1000);
    if (!strcmp(shape, "large")) one_large_frame();
    if (!strcmp(shape, "realigned")) realigned(argc * 100);
    if (!strcmp(shape, "vdso")) read_clock();
    if (!strcmp(shape, "bare")) FOR_CPU_MS(300) bare(1000000);
    if (!strcmp(shape, "hopeless")) FOR_CPU_MS(300) hopeless(1000000);
    if (!strcmp(shape, "fault") && !sigsetjmp(escape, 1)) faults_at_once();
    if (!strcmp(shape, "alarm") || !strcmp(shape, "alternate")) {
        spin_ms = 10;
        interrupted();
    }
    if (!strcmp(shape, "roots")) {
        phase_ms = atoi(argv[2]);
        by_longjmp = argc > 3;
        alternate_roots();
    }
    if (!strcmp(shape, "thread")) {
        pthread_t thread;
        pthread_attr_t roomy;
        pthread_attr_init(&roomy);
        pthread_attr_setstacksize(&roomy, 1 << 20);
        pthread_create(&thread, &roomy, deep_thread, NULL);
        pthread_join(thread, NULL);
    }
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGURG);
}
