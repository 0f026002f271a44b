/* Makes one child after another, until there is input. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    printf("ready %d\n", getpid());
    fflush(stdout);
    while (poll(&(struct pollfd){.events = POLLIN}, 1, 0) <= 0) {
        sigset_t blocked;
        int status = 0;
        pid_t child = fork();
        if (!child) _exit(sigprocmask(SIG_BLOCK, NULL, &blocked) || sigismember(&blocked, SIGUSR1) ? 1 : 5);
        if (waitpid(child, &status, 0) != child || status != 5 << 8) return 1;
    }
    puts("all children were as they began");
    return 0;
}
