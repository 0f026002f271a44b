/* A thread for each way to wait. A function's name starts with what it waits for. */
#include "../recording/spin.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, unheld = PTHREAD_MUTEX_INITIALIZER, robust, inheriting;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t empty;
static pthread_t first;
static int pipes[2], full[2], sockets[2], counter, child;
static char bytes[1 << 20];

static void poll_both(int one, int other) { poll((struct pollfd[]){{one, POLLIN}, {other, POLLIN}}, 2, -1); }

static void select_one(int descriptor) {
    fd_set set;
    FD_ZERO(&set);
    FD_SET(descriptor, &set);
    select(descriptor + 1, &set, 0, 0, 0);
}

static void epoll_both(int one, int other) {
    int epoll = epoll_create1(0);
    struct epoll_event event = {EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, one, &event);
    epoll_ctl(epoll, EPOLL_CTL_ADD, other, &event);
    epoll_wait(epoll, &event, 1, -1);
}

static int terminal(void) {
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    unlockpt(master);
    return open(ptsname(master), O_RDWR | O_NOCTTY);
}

#define WAITS(X)                                                                           \
    X(lock_mutex, pthread_mutex_lock(&held))                                               \
    X(lock_timed, pthread_mutex_timedlock(&held, &(struct timespec){time(0) + 100}))       \
    X(lock_robust, pthread_mutex_lock(&robust))                                            \
    X(lock_inheriting, pthread_mutex_lock(&inheriting))                                    \
    X(lock_reader, pthread_rwlock_rdlock(&shared))                                         \
    X(lock_writer, pthread_rwlock_wrlock(&shared))                                         \
    X(condition_variable, (pthread_mutex_lock(&unheld), pthread_cond_wait(&never, &unheld))) \
    X(condition_semaphore, sem_wait(&empty))                                               \
    X(join_first, pthread_join(first, 0))                                                  \
    X(pipe_read, read(pipes[0], bytes, 1))                                                 \
    X(pipe_write, write(full[1], bytes, sizeof bytes))                                     \
    X(pipe_open, open("fifo", O_RDONLY))                                                   \
    X(pipe_select, select_one(pipes[0]))                                                   \
    X(socket_read, read(sockets[0], bytes, 1))                                             \
    X(socket_receive, recv(sockets[1], bytes, 1, 0))                                       \
    X(socket_poll, poll_both(counter, sockets[0]))                                         \
    X(socket_epoll, epoll_both(counter, sockets[0]))                                       \
    X(events_mixed, poll_both(pipes[0], sockets[0]))                                       \
    X(events_counter, read(counter, bytes, 8))                                             \
    X(terminal_read, read(terminal(), bytes, 1))                                           \
    X(child_end, waitpid(child, 0, 0))                                                     \
    X(signal_any, pause())                                                                 \
    X(sleep_plain, sleep(100))                                                             \
    X(sleep_select, select(0, 0, 0, 0, &(struct timeval){100}))                            \
    X(flock_whole, flock(open("locked", O_RDONLY), LOCK_EX))

/* None of the waits ever ends, unless something disturbs it. */
#define DEFINE(name, call) KEEP void *name(void *unused) { call; puts(#name " was woken"); return unused; }
WAITS(DEFINE)

static void hold(pthread_mutex_t *mutex, int robustness, int protocol) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutex_lock(mutex);
}

int main(void) {
    setbuf(stdout, 0);
    pipe(pipes), pipe(full), socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
    if (!(child = fork())) return close(pipes[1]), read(pipes[0], bytes, 1);
    counter = eventfd(0, 0);
    mkfifo("fifo", 0600);
    flock(open("locked", O_CREAT | O_RDONLY, 0600), LOCK_EX);
    sem_init(&empty, 0, 0);
    hold(&held, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    hold(&robust, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    hold(&inheriting, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
    pthread_rwlock_wrlock(&shared);

    pthread_t thread;
#define START(name, call) pthread_create(&thread, 0, name, 0), first = first ? first : thread, puts(#name);
    WAITS(START)
    usleep(800000);
    _exit(0);
}
