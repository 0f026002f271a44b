/* `deny CALL ERRNO COMMAND...` runs the command under a seccomp filter, as a container does.
   An ERRNO of 0 kills the caller instead. `CALL:FIRST` denies it only with that first argument. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv) {
    unsigned action = atoi(argv[2]) ? SECCOMP_RET_ERRNO | atoi(argv[2]) : SECCOMP_RET_KILL_PROCESS;
    const char *first = strchr(argv[1], ':');
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, atoi(argv[1]), 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, first ? atoi(first + 1) : 0, 0, first != NULL),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {6, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) return 90;
    execvp(argv[3], argv + 3);
    return 91;
}
