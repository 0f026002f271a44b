// Two threads that do as the lines of the input say. Each line begins with the thread, and is answered by "done".
#include "../instrumenting/common.h"
#include <fcntl.h>
#include <vesper.h>

static int to_second[2];
static char *program;

APART void tick(void) { work(1); }

// Not through a stream, which `exit` would flush a second time if another thread were in the middle of that.
static void answer(const char *format, int first, int second) {
    char line[64];
    if (write(1, line, snprintf(line, sizeof line, format, first, second)) < 0) abort();
}

static void serve(int input, int thread);

static void *second(void *unused) {
    answer("done %d %d\n", getpid(), gettid());
    serve(to_second[0], 1);
    return 0;
}

static void begin(void) {
    pthread_t thread;
    if (pipe2(to_second, O_CLOEXEC) || pthread_create(&thread, 0, second, 0)) abort();
}

static void serve(int input, int thread) {
    char line[256], verb[16], argument[200];
    for (ssize_t length; (length = read(input, line, sizeof line - 1)) > 0;) {
        int addressee, result = 0;
        unsigned id = VESPER_CURRENT;
        line[length] = 0;
        sscanf(line, "%d %15s %199s %u", &addressee, verb, argument, &id);
        int number = atoi(argument);
        if (addressee != thread) {
            if (write(to_second[1], line, length) != length) abort();
            continue;
        } else if (!strcmp(verb, "tick")) {
            while (number--) tick();
            result = vesper_is_recording();
        } else if (!strcmp(verb, "start")) {
            result = vesper_start(number, id);
        } else if (!strcmp(verb, "stop")) {
            result = vesper_stop(number, id);
        } else if (!strcmp(verb, "suspend")) {
            result = vesper_suspend(number, id);
        } else if (!strcmp(verb, "resume")) {
            result = vesper_resume(number, id);
        } else if (!strcmp(verb, "fork")) {
            if (!fork()) dup2(open(argument, O_RDONLY), 0), begin();
            continue;
        } else if (!strcmp(verb, "exec")) {
            execl(program, program, (char *)0);
        }
        answer("done %d\n", result, 0);
    }
}

int main(int count, char **words) {
    program = words[0];
    signal(SIGCHLD, SIG_IGN);
    begin();
    serve(0, 0);
}
