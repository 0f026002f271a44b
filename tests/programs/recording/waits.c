/* Alternates short work with each kind of wait, at the given depth, and counts what was disturbed. Children
   end during the waits: their SIGCHLD is ignored, but it wakes a thread that is traced. */
#include "spin.h"
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum { ROUNDS = 30, WAIT_MS = 3, LENGTH = 1 << 20 };

static int early, short_writes, own_signals;
static unsigned char data[LENGTH];

static void count_signal(int signal) { own_signals++; }

static void child_ends_soon(void) {
    if (fork()) return;
    usleep(1000);
    _exit(0);
}

#define WAIT(call)                                                           \
    do {                                                                     \
        SPIN(1);                                                             \
        child_ends_soon();                                                   \
        double start = clock_ms(CLOCK_MONOTONIC);                            \
        early += (call) != 0 || clock_ms(CLOCK_MONOTONIC) - start < WAIT_MS; \
    } while (0)

static int slow_reader(int input) {
    static unsigned char block[1 << 16];
    long total = 0;
    for (long length; (length = read(input, block, sizeof block)) > 0; usleep(100))
        for (long i = 0; i < length; i++)
            if (block[i] != data[total++ % LENGTH]) return 1;
    return total != 2L * ROUNDS * LENGTH;
}

/* Each round goes down afresh, so that the thread goes on being stopped. */
KEEP void work(int depth, int poller, int output) {
    volatile char pad[1000] = {0};
    struct epoll_event event;
    if (depth) work(depth - 1, poller, output);
    else {
        WAIT(epoll_wait(poller, &event, 1, WAIT_MS));
        WAIT(poll(NULL, 0, WAIT_MS));
        WAIT(usleep(WAIT_MS * 1000));
        WAIT(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = WAIT_MS * 1000}));
        child_ends_soon();
        short_writes += write(output, data, LENGTH) != LENGTH;
        child_ends_soon();
        struct iovec pieces[] = {{data, 1000}, {data + 1000, 600000}, {data + 601000, LENGTH - 601000}};
        short_writes += writev(output, pieces, 3) != LENGTH;
        raise(SIGURG);
    }
    pad[1] = pad[0];
}

int main(int argc, char **argv) {
    int ends[2], status;
    for (int i = 0; i < LENGTH; i++) data[i] = i % 251;
    if (pipe(ends)) return 1;
    pid_t reader = fork();
    if (!reader) return close(ends[1]), slow_reader(ends[0]);
    close(ends[0]);
    signal(SIGURG, count_signal);
    for (int round = 0, poller = epoll_create1(0); round < ROUNDS; round++) work(atoi(argv[1]), poller, ends[1]);
    close(ends[1]);
    waitpid(reader, &status, 0);
    printf("%d early, %d short, %d signals, reader %d\n", early, short_writes, own_signals, status);
    return 0;
}
