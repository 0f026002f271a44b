// The program that the manual's examples speak of, with every function that they name. Called `service`, it works
// until it is ended. With SHOP_WAITS set, it also waits for a socket.
#include <dlfcn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <ctime>
#include <mutex>
#include <thread>

#define WHOLE __attribute__((noipa))

static volatile unsigned long sink;
static void *volatile kept;
static std::mutex stock;

namespace Log {
WHOLE void write() { sink = sink + getppid(); }
}

WHOLE void price_of() {
    for (int step = 0; step < 20000; step++) sink = sink * 3 + step;
}

struct Cart {
    WHOLE void add() {
        for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;) price_of();
        kept = malloc(1 << 20);
    }
};

WHOLE void handle() {
    std::lock_guard<std::mutex> held(stock);
    Cart().add();
    Log::write();
}

WHOLE void checkout() {
    std::thread other(handle);
    handle();
    other.join();
}

static void mark(unsigned id) {
    const char *runtime = getenv("VESPER_RUNTIME");
    void *call = runtime ? dlsym(dlopen(runtime, RTLD_NOW), "vesper_mark") : nullptr;
    if (call) reinterpret_cast<int (*)(unsigned, const char *)>(call)(id, "");
}

static void wait_for_socket() {
    int ends[2];
    char byte;
    timeval patience = {0, 500000};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    recv(ends[0], &byte, 1, 0);
}

int main(int, char **arguments) {
    while (strstr(arguments[0], "service")) {
        price_of();
        Log::write();
        usleep(200);
    }
    mark(1);
    checkout();
    mark(2);
    if (getenv("SHOP_WAITS")) wait_for_socket();
}
