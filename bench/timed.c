/* `timed COMMAND...` runs the command and writes its start and end to the file `times`. It runs inside the
   profiler, so the profiler's own start and finish are left out. */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv) {
    int status;
    double start = now();
    if (!fork()) {
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    wait(&status);
    double end = now();
    fprintf(fopen("times", "w"), "%f %f\n", start, end);
    return status != 0;
}
