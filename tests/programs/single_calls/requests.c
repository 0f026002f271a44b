/* Requests that are slow now and then, each for a reason of its own. */
#include "../instrumenting/common.h"

#include <setjmp.h>
#include <ucontext.h>

#define REQUESTS 1000
#define SLEEPER 700
#define SEARCHER 800

static double lengths[REQUESTS];

APART void compare(void) { work(20); }

APART void lookup(int steps) {
    while (steps--) compare();
    STAY;
}

APART void flush(void) {
    usleep(400000);
    STAY;
}

APART void handle(int request) {
    lookup(request == SEARCHER ? 6000000 : 100);
    if (request == SLEEPER) flush();
    work(10000);
}

APART void *serve(void *name) {
    pthread_setname_np(pthread_self(), name);
    for (int request = 0; request < REQUESTS; request++) handle(request);
    return NULL;
}

/* It takes no probes for the clock, and ends right after another call, where the assembly closes it. */
APART void pace(int request) {
    unsigned long until = __builtin_ia32_rdtsc() + (request % 20 == 7 ? 1200000 : 100000 + request * 100);
    while (__builtin_ia32_rdtsc() < until) {}
    if (request % 2) compare();
    STAY;
}

static int by_length(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

APART void paces(void) {
    for (int request = 0; request < REQUESTS; request++) {
        double began = seconds(CLOCK_MONOTONIC);
        pace(request);
        lengths[request] = seconds(CLOCK_MONOTONIC) - began;
    }
    qsort(lengths, REQUESTS, sizeof *lengths, by_length);
    printf("p50 %.0f\np99 %.0f\n", 1e9 * lengths[REQUESTS / 2 - 1], 1e9 * lengths[REQUESTS * 99 / 100 - 1]);
}

APART void left(int depth);
APART void right(int depth);

#define BRANCH(name)                                     \
    APART void name(int depth) {                         \
        if (depth) left(depth - 1), right(depth - 1);    \
        STAY;                                            \
    }
BRANCH(left)
BRANCH(right)

/* Callees are walked newest first, so the nap comes after all the paths that fill the rows. */
APART void sprawl(void) {
    flush();
    left(13);
    STAY;
}

static jmp_buf escape;
static ucontext_t outside, fiber;

APART void attempt(int steps) {
    lookup(steps);
    if (steps == 3) longjmp(escape, 1);
    if (steps == 5) swapcontext(&fiber, &outside), lookup(1000);
    if (steps == 2) attempt(1);
    STAY;
}

APART void attempts(void) {
    if (!setjmp(escape)) attempt(3);
    attempt(5);
    attempt(2);
    STAY;
}

int main(int count, char **words) {
    static char stack[1 << 18];
    pthread_t thread;
    if (!strcmp(words[1], "serve")) {
        pthread_create(&thread, NULL, serve, "server");
        pthread_join(thread, NULL);
    } else if (!strcmp(words[1], "pace")) {
        paces();
    } else if (!strcmp(words[1], "sprawl")) {
        sprawl();
    } else if (!strcmp(words[1], "attempt")) {
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        fiber.uc_link = &outside;
        makecontext(&fiber, attempts, 0);
        swapcontext(&outside, &fiber);
        swapcontext(&outside, &fiber);
    } else {
        for (int request = 0; request < atoi(words[1]); request++) handle(0);
        if (count > 2) fflush(stdout), raise(SIGKILL);
    }
    return 0;
}
