/* Each line of input runs the next step of its arguments, and is answered with "done".
 *   alpha ... omega  that function works for 60 ms, calls getppid 100 times from `ask`, and sleeps for 60 ms
 *   deep             later steps run under 200 KB of stack
 *   fork             the remaining steps alternate between a child, which has the first, and this process
 * With BLOCKED set, one thread waits in epoll_wait and one in a write. It exits 0 only if neither was disturbed. */
#include "spin.h"
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/wait.h>

KEEP void ask(void) {
    for (int i = 0; i < 100; i++) getppid();
}

#define STEP(name)               \
    KEEP void name(void) {       \
        SPIN(60);                \
        ask();                   \
        usleep(60000);           \
        __asm__ volatile("" :: "g"(#name)); \
    }
STEP(alpha) STEP(beta) STEP(delta) STEP(omega)

KEEP void descend(int depth, const char *step) {
    volatile char pad[1000] = {0};
    if (depth) descend(depth - 1, step);
    else (*step == 'a' ? alpha : *step == 'b' ? beta : *step == 'd' ? delta : omega)();
    pad[1] = pad[0];
}

static void *wait_for_ever(void *unused) {
    struct epoll_event event;
    epoll_wait(epoll_create1(0), &event, 1, 3600000);
    _exit(3);
}

static void *write_for_ever(void *unused) {
    static char data[1 << 20];
    int ends[2];
    _exit(pipe(ends) || write(ends[1], data, sizeof data) ? 4 : 5);
}

int main(int argc, char **argv) {
    pthread_t thread;
    char byte;
    int depth = 0, status = 0, turns[2], is_childs = 0;
    pid_t child = -1;
    if (getenv("BLOCKED")) {
        pthread_create(&thread, NULL, wait_for_ever, NULL);
        pthread_create(&thread, NULL, write_for_ever, NULL);
    }
    dprintf(1, "ready\n");
    for (char **step = argv + 1; *step; step++) {
        if (!strcmp(*step, "deep")) {
            depth = 200;
            continue;
        }
        if (child > 0) is_childs = !is_childs;
        if (child == 0 && (is_childs = !is_childs, !is_childs)) continue;
        if (read(child ? 0 : turns[0], &byte, 1) != 1) break;
        if (child > 0 && is_childs) status |= write(turns[1], &byte, 1) != 1;
        else if (strcmp(*step, "fork")) descend(depth, *step), dprintf(1, "done\n");
        else if (pipe(turns)) return 1;
        else if ((child = fork())) dprintf(1, "done %d\n", child);
        else close(turns[1]);
    }
    while (read(child ? 0 : turns[0], &byte, 1) == 1) {}
    if (child > 0) close(turns[1]), waitpid(child, &status, 0);
    return status != 0;
}
