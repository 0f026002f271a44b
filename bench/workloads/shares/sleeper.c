/* Hot short functions that sometimes sleep: `naps` in a library call that it seldom makes, and `waits` in one that it
   always makes. The program fails if a sleep is cut short. */
#include "shares.h"
#include <errno.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <time.h>

enum { SLEEP_MS = 10, CALLS_BETWEEN_SLEEPS = 100000 };

static word naps_ticks, waits_ticks, steady_ticks, all;
static int nothing_to_watch, cut_short;
static sem_t tokens;

/* Even a stop that runs no handler ends epoll_wait early. */
CALLED word naps(word x) {
    static long calls;
    struct epoll_event event;
    if (++calls % CALLS_BETWEEN_SLEEPS == 0) cut_short += epoll_wait(nothing_to_watch, &event, 1, SLEEP_MS) != 0;
    return churn(x, 8);
}

CALLED word waits(word x) {
    static long calls;
    static struct timespec deadline;
    if (++calls % CALLS_BETWEEN_SLEEPS) {
        sem_post(&tokens);
    } else {
        clock_gettime(CLOCK_REALTIME, &deadline);
        long ns = deadline.tv_nsec + SLEEP_MS * 1000000;
        deadline = (struct timespec){deadline.tv_sec + ns / 1000000000, ns % 1000000000};
    }
    cut_short += sem_timedwait(&tokens, &deadline) && errno != ETIMEDOUT;
    return x + 1;
}

CALLED word steady(word x) {
    return churn(x, 24);
}

CALLED word run(long rounds) {
    word x = 1;
    for (long round = 0; round < rounds; round++) {
        BATCH(naps_ticks, varied(4000, round), x = naps(x));
        BATCH(waits_ticks, varied(6000, round), x = waits(x));
        BATCH(steady_ticks, varied(8000, round), x = steady(x));
    }
    return x;
}

int main(int argc, char **argv) {
    nothing_to_watch = epoll_create1(0);
    sem_init(&tokens, 0, 0);
    TIMED(all, run(rounds_asked(argc, argv)));
    print_share("naps", naps_ticks, all);
    print_share("waits", waits_ticks, all);
    print_share("steady", steady_ticks, all);
    if (cut_short) fprintf(stderr, "%d sleeps were cut short\n", cut_short);
    return cut_short != 0;
}
