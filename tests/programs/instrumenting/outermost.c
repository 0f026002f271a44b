/* An initialiser, a thread's routine and main each end with a jump to the C library. */
#include "common.h"
#include <sched.h>

__attribute__((constructor)) void initialiser(void) { sched_yield(); }

int routine(void *time) { return nanosleep(time, 0); }

static pthread_t thread;
static struct timespec nap = {0, 50000000};

int main(void) {
    pthread_create(&thread, 0, (void *)routine, &nap);
    pthread_join(thread, 0);
    return usleep(50000);
}
