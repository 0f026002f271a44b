/* Spins at the given depth and prints each signal that it gets, until a SIGTERM. */
#include "spin.h"
#include <signal.h>

static volatile int done;

static void report(int signal) {
    dprintf(1, "signal %d\n", signal);
    done |= signal == SIGTERM;
}

/* Its frames come and go, so that only a stop can find its root. */
KEEP void spin_at(int depth) {
    volatile char pad[1000] = {0};
    if (depth) spin_at(depth - 1);
    else SPIN(1);
    pad[1] = pad[0];
}

int main(int argc, char **argv) {
    int signals[] = {SIGINT, SIGTERM, SIGUSR1, SIGCONT};
    for (int i = 0; i < 4; i++) signal(signals[i], report);
    FOR_CPU_MS(100) spin_at(atoi(argv[1]));
    dprintf(1, "ready %d\n", getpid());
    for (double end = clock_ms(CLOCK_MONOTONIC) + 60000; !done && clock_ms(CLOCK_MONOTONIC) < end;) spin_at(atoi(argv[1]));
    return 42;
}
