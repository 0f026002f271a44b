/* Stops Vesper, and works after a long sleep. */
#include "spin.h"
#include <signal.h>

void *volatile kept;

KEEP void late(void) {
    kept = malloc(1000);
    NO_TAIL_CALL;
}

int main(void) {
    free(kept = malloc(1));
    kill(getppid(), SIGSTOP);
    usleep(600000);
    late();
    kill(getppid(), SIGCONT);
    /* It waits until the test has seen Vesper catch up. */
    printf("ready %d\n", getpid()), fflush(stdout);
    getchar();
    return 0;
}
