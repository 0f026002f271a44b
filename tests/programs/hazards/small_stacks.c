// Allocates, waits and posts on small stacks of each kind, and prints how many bytes each took.
#define _GNU_SOURCE
#include "../contention/scene.h"
#include <alloca.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

enum { SIZE = 32 << 10, LAST_BYTES = 1024, STORM = 200 };

static __thread void (*task)(void);
static __thread char *top;
static void *volatile kept;
static volatile int alarms;
static sem_t gate;

FRAME void allocates(void) { free(kept = malloc(100)); NO_TAIL_CALL; }
FRAME void maps(void) { munmap(mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096); NO_TAIL_CALL; }
FRAME void waits(void) { sem_timedwait(&gate, &(struct timespec){1}); NO_TAIL_CALL; }
FRAME void posts(void) { sem_post(&gate); NO_TAIL_CALL; }
FRAME void blocks(void) { sem_wait(&gate); NO_TAIL_CALL; }

FRAME void runs(void) {
    top = __builtin_frame_address(0);
    task();
    NO_TAIL_CALL;
}

FRAME void handler(int signal) { runs(); NO_TAIL_CALL; }

FRAME void in_handler(char *stack) {
    sigaltstack(&(stack_t){stack, 0, SIZE}, 0);
    raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, 0);
}

FRAME void in_fiber(char *stack) {
    ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){stack, 0, SIZE};
    fiber.uc_link = &back;
    makecontext(&fiber, runs, 0);
    swapcontext(&back, &fiber);
}

FRAME void measure(const char *name, void (*place)(char *), char *stack, void (*work)(void)) {
    memset(stack, 'x', SIZE);
    task = work;
    place(stack);
    while (*stack == 'x') stack++;
    printf("%s %ld\n", name, top - stack);
}

static char apart[SIZE];

FRAME void post_in_handler(void) { measure("post", in_handler, apart, posts); NO_TAIL_CALL; }

// The guard page comes next.
FRAME void *at_the_end(void *unused) {
    pthread_attr_t own;
    void *lowest;
    size_t size;
    pthread_getattr_np(pthread_self(), &own);
    pthread_attr_getstack(&own, &lowest, &size);
    kept = alloca((char *)__builtin_frame_address(0) - (char *)lowest - LAST_BYTES);
    for (int i = 0; i < 2; i++) allocates(), waits();
    return unused;
}

static void count_alarm(int signal) { alarms++; }

// A second handler that began at the top of the stack would overwrite the first.
FRAME void in_a_storm(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
    while (alarms < STORM) free(kept = malloc(1)), sem_timedwait(&gate, &(struct timespec){1});
    setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
}

int main(void) {
    char inside[SIZE];
    setvbuf(stdout, 0, _IONBF, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, 0);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_alarm, .sa_flags = SA_ONSTACK}, 0);
    scene("scene", blocks, post_in_handler);
    void (*works[])(void) = {allocates, maps, waits};
    for (int i = 0; i < 3; i++) {
        works[i]();
        measure("handler", in_handler, apart, works[i]);
        measure("inside", in_handler, inside, works[i]);
        measure("fiber", in_fiber, apart, works[i]);
        if (!fork()) measure("fork", in_fiber, apart, works[i]), _exit(0);
        wait(0);
    }
    pthread_t thread;
    pthread_create(&thread, 0, at_the_end, 0);
    pthread_join(thread, 0);
    task = in_a_storm;
    in_handler(apart);
}
