/* Preloaded, it writes to `times` when the program named by STAMPED began and ended, as timed.c does. That program
   cannot be a child of timed, since heaptrack follows no child. It allocates nothing. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double began;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

__attribute__((constructor)) static void begin(void) { began = now(); }

__attribute__((destructor)) static void end(void) {
    if (strcmp(program_invocation_short_name, getenv("STAMPED"))) return;
    char line[64];
    int length = snprintf(line, sizeof line, "%f %f\n", began, now());
    if (write(open("times", O_WRONLY | O_CREAT | O_TRUNC, 0644), line, length) != length) _exit(1);
}
