/* Talks to an echoing child. `waits SCALE` sleeps and waits for a pipe and a socket in turn, for 1, 2 and 4 times SCALE µs,
   and prints the share of each. `waits 0` only sends bytes back and forth, through `poll`. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void pass(int to, int from) {
    char byte = 0;
    if (to >= 0 && write(to, &byte, 1) != 1) exit(1);
    if (from >= 0 && (poll(&(struct pollfd){from, POLLIN}, 1, -1), read(from, &byte, 1)) != 1) exit(0);
}

int main(int count, char **arguments) {
    int scale = atoi(arguments[1]), sockets[2], pipes[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) || pipe(pipes)) return 1;
    if (!fork()) {
        close(sockets[0]);
        for (pass(-1, sockets[1]);; pass(sockets[1], sockets[1])) {
            if (scale) usleep(2 * scale);
            pass(pipes[1], -1);
            if (scale) usleep(4 * scale);
        }
    }
    double spent[3] = {0}, all = 0;
    for (int round = scale ? 70000 / scale : 20000; round > 0; round--) {
        for (int kind = !scale; kind < 3; kind++) {
            double start = now();
            if (kind == 0) usleep(scale);
            if (kind == 1) pass(sockets[0], pipes[0]);
            if (kind == 2) pass(-1, sockets[0]);
            spent[kind] += now() - start, all += now() - start;
        }
    }
    printf("%d %f %f %f\n", getpid(), spent[0] / all, spent[1] / all, spent[2] / all);
}
