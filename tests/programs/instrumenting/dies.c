/* `dies kill|crash|scribble` ends badly, inside a call that has computed for 0.3 s. */
#include "common.h"
#include <sys/time.h>

APART void counted(void) { work(1); }

APART void scribble(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    unsigned long *start, *end;
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "vesper-calls") && sscanf(line, "%p-%p", &start, &end) == 2)
            for (unsigned long word = 0, value = 1; word < 1130000; word++)
                start[word] = word % 3 ? (value = value * 6364136223846793005 + 1) >> word % 64 : start[word];
    __asm__ volatile("syscall" : : "a"(231), "D"(0));
}

APART void doomed(int signal) {
    timer_t timer;
    timer_create(CLOCK_PROCESS_CPUTIME_ID, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 300000000}}, 0);
    for (;;) sink++;
}

int main(int count, char **arguments) {
    for (int i = 0; i < 12345; i++) counted();
    if (!strcmp(arguments[1], "scribble")) scribble();
    doomed(strcmp(arguments[1], "kill") ? SIGSEGV : SIGKILL);
    return 0;
}
