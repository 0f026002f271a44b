/* `events KIND` causes a known amount of that event. */
#include "spin.h"
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static char *fresh_pages(int count) {
    char *pages = mmap(NULL, count * 4096L, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * 4096L, MADV_NOHUGEPAGE);
    return pages;
}

/* Paced, so that no ring fills while the reader waits for a core. */
KEEP void touch(int count) {
    volatile char *pages = fresh_pages(count);
    for (int i = 0; i < count; i++) {
        pages[i * 4096L] = 1;
        if (i % 40 == 0) usleep(2000);
    }
}

KEEP void call(int count) {
    while (count--) syscall(SYS_getppid);
}

KEEP void few(void (*action)(int)) { action(1000); NO_TAIL_CALL; }
KEEP void many(void (*action)(int)) { action(3000); NO_TAIL_CALL; }

KEEP void copy_in_kernel(void) {
    static char block[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    FOR_CPU_MS(300) if (read(zeros, block, sizeof block) < 0) exit(1);
}

KEEP void compute(void) { SPIN(200); }
KEEP void nap(void) { usleep(400000); NO_TAIL_CALL; }

KEEP void nap_with_alloca(int length) {
    volatile char variable[length];
    variable[0] = 0;
    usleep(100000);
    variable[1] = variable[0];
}

static void timed(const char *name, void (*function)(void)) {
    double start = clock_ms(CLOCK_MONOTONIC);
    function();
    printf("%s %.0f\n", name, clock_ms(CLOCK_MONOTONIC) - start);
}

KEEP void *burst(void *unused) {
    SPIN(4);
    return unused;
}

int main(int argc, char **argv) {
    const char *kind = argv[1];
    if (!strcmp(kind, "page-faults")) few(touch), many(touch);
    if (!strcmp(kind, "syscalls")) few(call), many(call);
    if (!strcmp(kind, "kernel")) copy_in_kernel();
    if (!strcmp(kind, "kernel-faults")) return read(open("/dev/zero", O_RDONLY), fresh_pages(1000), 1000 * 4096) < 0;
    if (!strcmp(kind, "wall")) timed("compute", compute), timed("nap", nap);
    if (!strcmp(kind, "alloca")) nap_with_alloca(argc * 100);
    if (!strcmp(kind, "threads")) {
        pthread_t threads[200];
        puts("ready"), fflush(stdout), getchar();
        for (int i = 0; i < 200; i++) pthread_create(&threads[i], NULL, burst, NULL);
        for (int i = 0; i < 200; i++) pthread_join(threads[i], NULL);
        puts("done"), fflush(stdout);
    }
    return 0;
}
