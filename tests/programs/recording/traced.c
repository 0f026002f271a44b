/* What ptrace(2) warns a tracer of. The argument picks the case. */
#include "spin.h"
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char **words;

static int is_traced(void) {
    char text[4096] = "";
    FILE *status = fopen("/proc/thread-self/status", "r");
    fread(text, 1, sizeof text - 1, status);
    fclose(status);
    return atoi(strstr(text, "TracerPid:") + 10) != 0;
}

/* Goes down afresh each time, so that the thread goes on being stopped. */
KEEP void descend(int depth) {
    volatile char pad[1000] = {0};
    if (depth) descend(depth - 1);
    else SPIN(1);
    pad[1] = pad[0];
}

static void until_traced(void) {
    for (int round = 0; round < 5000 && !is_traced(); round++) descend(200);
}

static void *has_no_room_for_signals(void *unused) {
    until_traced();
    printf("%d ", is_traced());
    setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0});
    FOR_CPU_MS(100) descend(200);
    return NULL;
}

static void *execs(void *unused) {
    until_traced();
    execl(words[0], words[0], "successor", NULL);
    return NULL;
}

KEEP void asks(void) {
    getppid();
    NO_TAIL_CALL;
}

KEEP void successor(void) { SPIN(100); }

/* Its SIGWINCH is ignored, but wakes a thread that is traced. */
static pid_t pester(void) {
    pid_t parent = getpid(), child = fork();
    if (!child)
        for (int round = 0; round < 5000; round++) kill(parent, SIGWINCH), usleep(2000);
    if (!child) _exit(0);
    return child;
}

static void times_out(void) {
    struct timespec limit = {0, 40000000};
    struct epoll_event event;
    sigset_t none;
    sigemptyset(&none);
    pid_t child = pester();
    int of_signal = sigtimedwait(&none, NULL, &limit) == -1 && errno == EAGAIN;
    int of_poll = syscall(441 /* epoll_pwait2 */, epoll_create1(0), &event, 1, &limit, NULL, 8) == 0 || errno == ENOSYS;
    int is_pestered = waitpid(child, NULL, WNOHANG) == 0;
    kill(child, SIGKILL);
    printf("%d %d %d ", of_signal, of_poll, is_pestered);
}

static void receives(int kind) {
    int ends[2];
    char text[9] = "";
    socketpair(AF_UNIX, kind, 0, ends);
    pid_t parent = getpid(), child = fork();
    if (!child) {
        for (char *piece = "abcdefgh"; *piece; piece += 2) {
            usleep(5000);
            send(ends[1], piece, 2, MSG_NOSIGNAL);
            kill(parent, SIGWINCH);
        }
        _exit(0);
    }
    recv(ends[0], text, 8, MSG_WAITALL);
    printf("%s ", text);
    waitpid(child, NULL, 0);
}

/* The peer resets the connection in the middle of a transfer that an ignored signal has woken. */
static void is_reset(int sends) {
    static char block[32 << 20];
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0), own = socket(AF_INET, SOCK_STREAM, 0);
    bind(listener, (void *)&address, sizeof address);
    listen(listener, 1);
    getsockname(listener, (void *)&address, &(socklen_t){sizeof address});
    pid_t parent = getpid(), child = fork();
    if (!child) {
        int peer = accept(listener, NULL, NULL);
        send(peer, "ab", 2, 0);
        for (int round = 0; round < 20; round++) usleep(5000), kill(parent, SIGWINCH);
        usleep(20000);
        setsockopt(peer, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
        close(peer);
        usleep(50000);
        _exit(0);
    }
    connect(own, (void *)&address, sizeof address);
    errno = 0;
    while ((sends ? write(own, block, sizeof block) : recv(own, block, 8, MSG_WAITALL)) > 0) {}
    printf("%d ", errno == ECONNRESET);
    waitpid(child, NULL, 0);
}

static void *asks_for_sigio(void *unused) {
    int ends[2];
    pipe(ends);
    fcntl(ends[0], F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, syscall(SYS_gettid)});
    fcntl(ends[0], F_SETFL, O_ASYNC);
    until_traced();
    close(ends[1]);
    return NULL;
}

int main(int count, char **given) {
    const char *mode = (words = given)[1];
    pthread_t thread;
    if (!strcmp(mode, "full") || !strcmp(mode, "exec")) {
        pthread_create(&thread, NULL, *mode == 'f' ? has_no_room_for_signals : execs, NULL);
        pthread_join(thread, NULL);
    }
    if (!strcmp(mode, "sigio")) pthread_create(&thread, NULL, asks_for_sigio, NULL), pthread_join(thread, NULL);
    if (!strcmp(mode, "reset")) is_reset(0), is_reset(1);
    if (!strcmp(mode, "calls"))
        for (int call = 0; call < 100; call++) asks();
    if (!strcmp(mode, "successor")) successor();
    if (!strcmp(mode, "timeouts")) times_out();
    if (!strcmp(mode, "receive")) receives(SOCK_STREAM), receives(SOCK_DGRAM);
    puts("done");
    return 0;
}
