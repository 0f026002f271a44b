/* Every way of making a process, while threads fire probes. */
#include "common.h"
#include <spawn.h>
#include <sys/syscall.h>

static volatile int stop;

APART void in_thread(void) { work(1); }
APART void in_child(void) { work(1); }
APART void in_raw_child(void) { work(1); }
APART void in_vfork_child(void) { work(1); }
APART void in_daemon(void) { work(1); }
APART void in_new_program(void) { work(1); }
APART void in_parent(void) { work(1); }

APART void *spin(void *unused) {
    while (!stop) in_thread();
    return 0;
}

APART void reap(pid_t child) {
    int status;
    waitpid(child, &status, 0);
    if (status) printf("status %d\n", status);
    in_parent();
    STAY;
}

APART void by_fork(void) {
    pid_t child = fork();
    if (child) return reap(child);
    for (int i = 0; i < 10; i++) in_child();
    _exit(0);
}

APART void by_system_call(void) {
    pid_t child = syscall(SYS_fork);
    if (child) return reap(child);
    in_raw_child();
    _exit(0);
}

APART void by_vfork(char **again) {
    pid_t child = vfork();
    if (!child) {
        in_vfork_child();
        execv(again[0], again);
        _exit(1);
    }
    reap(child);
    STAY;
}

APART void as_daemon(void) {
    pid_t child = fork();
    if (child) return reap(child);
    for (int descriptor = 0; descriptor < 1024; descriptor++) close(descriptor);
    if ((child = fork())) _exit(waitpid(child, 0, 0) != child);
    in_daemon();
    _exit(0);
}

int main(int count, char **arguments) {
    if (count > 1) return in_new_program(), 0;
    char *again[] = {arguments[0], "again", 0};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, spin, 0);
    for (int i = 0; i < 50; i++) by_fork();
    stop = 1;
    for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
    by_system_call();
    by_vfork(again);
    as_daemon();
    pid_t child;
    posix_spawn(&child, again[0], 0, 0, again, environ);
    reap(child);
    puts("done");
    fflush(stdout);
    execv(again[0], again);
}
