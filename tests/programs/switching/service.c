// Knows nothing of Vesper. For each line it handles that many orders; after "fork", a child does.
#include "../instrumenting/common.h"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void forbid_sockets(void) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) abort();
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter})) abort();
}

APART void start_up(void) { work(100); }
APART void order(void) { work(100); }

APART long await_request(char *line) {
    long length = read(0, line, 63);
    STAY;
    return length;
}

APART void serve(void) {
    for (char line[64] = ""; await_request(line) > 0; memset(line, 0, sizeof line)) {
        if (!strcmp(line, "fork\n") && fork()) wait(0), exit(0);
        if (!strcmp(line, "lock\n") && mlockall(MCL_FUTURE)) abort();
        if (!strcmp(line, "confine\n")) forbid_sockets();
        for (int count = atoi(line); count > 0; count--) order();
        printf("done %d\n", getpid());
        fflush(stdout);
    }
}

int main(void) {
    start_up();
    puts("ready");
    fflush(stdout);
    serve();
    STAY;
}
