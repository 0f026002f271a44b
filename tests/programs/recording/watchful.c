/* Waits for children as GLib does: once a pidfd is readable, the status must be there. */
#include "spin.h"
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void *idle(void *ends) {
    if (ends) usleep(20000), _exit(3);
    for (;;) pause();
}

int main(void) {
    int missed = 0;
    for (int round = 0; round < 40; round++) {
        int go[2];
        if (pipe(go)) return 1;
        pid_t child = fork();
        if (!child) {
            pthread_t thread;
            char byte;
            if (read(go[0], &byte, 1) != 1) _exit(1);
            if (round % 4 == 1) pthread_create(&thread, NULL, idle, NULL);
            if (round % 4 == 2) pthread_create(&thread, NULL, idle, &thread), idle(NULL);
            if (round % 4 == 3) raise(SIGKILL);
            _exit(3);
        }
        struct pollfd watch = {syscall(SYS_pidfd_open, child, 0), POLLIN};
        if (watch.fd < 0 || write(go[1], "", 1) != 1) return 1;
        while (!poll(&watch, 1, 0)) {}
        if (waitpid(child, NULL, WNOHANG) != child) missed++, waitpid(child, NULL, 0);
        close(watch.fd), close(go[0]), close(go[1]);
    }
    printf("%d\n", missed);
}
