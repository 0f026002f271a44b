/* A thread waits after a vfork child has run for longer than it has. Then others wait, by calls that get no
   row, and the process ends under them. */
#include "common.h"

static int (*volatile wait_forever)(void) = pause;

APART void busy_child(void) { for (int i = 0; i < 20; i++) work(100000), sink += getppid(); }

APART void *spawns(void *unused) {
    if (!vfork()) busy_child(), _exit(0);
    for (int i = 0; i < 4; i++) usleep(50000);
    return 0;
}

APART void *idles(void *unused) { wait_forever(); return 0; }

int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, spawns, 0);
    pthread_join(thread, 0);
    for (int i = 0; i < 8; i++) pthread_create(&thread, 0, idles, 0);
    usleep(60000);
    exit(0);
}
