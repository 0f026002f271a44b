/* Spends time in each way that a thread can, and prints what the clocks say of each. */
#include "common.h"
#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>

static char buffer[1 << 16];
static int zeros, there[2], back[2];

APART void compute(long rounds) { work(rounds); }
APART void computes(void) { compute(100000000); STAY; }
APART void naps(void) { for (int i = 1; i <= 3; i++) usleep(i * 40000); STAY; }
/* The kernel's share is told from timer ticks, so these two last long enough for many. */
APART void reads(void) { for (int i = 0; i < 600000; i++) sink += read(zeros, buffer, sizeof buffer); }
APART void between_reads(void) { work(1500); }
APART void mixes(void) {
    for (int i = 0; i < 240000; i++) sink += pread(zeros, buffer, sizeof buffer, 0), between_reads();
}
APART void touch(volatile char *pages, long count) { for (long i = 0; i < count; i++) pages[i * 4096] = 1; }
APART void faults(void) {
    for (int round = 0; round < 20; round++) {
        char *pages = mmap(0, 5000 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        madvise(pages, 5000 * 4096, MADV_NOHUGEPAGE);
        touch(pages, 5000);
        munmap(pages, 5000 * 4096);
    }
}
APART void between_turns(void) { work(20000); }
APART void takes_turns(void) {
    for (int i = 0; i < 5000; i++) sink += write(there[1], buffer, 1) + read(back[0], buffer, 1), between_turns();
}
APART void is_preempted(void) { for (int i = 0; i < 1000; i++) compute(60000); STAY; }

static void measure(const char *name, void (*function)(void)) {
    double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_THREAD_CPUTIME_ID);
    function();
    wall = seconds(CLOCK_MONOTONIC) - wall, cpu = seconds(CLOCK_THREAD_CPUTIME_ID) - cpu;
    printf("%s.wall %.0f\n%s.cpu %.0f\n", name, wall * 1e9, name, cpu * 1e9);
}
#define MEASURE(function) measure(#function, function)

int main(void) {
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    zeros = open("/dev/zero", O_RDONLY);
    MEASURE(computes), MEASURE(naps), MEASURE(reads), MEASURE(mixes), MEASURE(faults);

    if (pipe(there) || pipe(back)) return 1;
    pid_t rival = fork();
    if (!rival) {
        for (int i = 0; i < 5000; i++) sink += read(there[0], buffer, 1) + write(back[1], buffer, 1);
        for (alarm(60);;) sink++;
    }
    MEASURE(takes_turns), MEASURE(is_preempted);
    kill(rival, SIGKILL);
    waitpid(rival, 0, 0);
}
