/* Does what each line of its input says, and answers "done". */
#include "../recording/spin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>

#define JOB(name) \
    KEEP void name(void) { SPIN(60); }

JOB(first)
JOB(second)
JOB(third)
JOB(aside)

static sem_t asked, answered;
static pid_t helper_id;

static void *helper(void *unused) {
    helper_id = gettid();
    pthread_setname_np(pthread_self(), "helper");
    for (;; aside()) {
        sem_post(&answered);
        while (sem_wait(&asked)) {}
    }
    return unused;
}

static void write_megabyte(void) {
    static char megabyte[1000000];
    int sink = open("/dev/null", O_WRONLY);
    if (write(sink, megabyte, sizeof megabyte) < 0) exit(1);
    close(sink);
}

static void *api(const char *name) { return dlsym(dlopen(getenv("VESPER_RUNTIME"), RTLD_NOW), name); }

static int name_it(unsigned level, const char *name) {
    return ((int (*)(unsigned, unsigned, const char *))api("vesper_name"))(level, -1u, name);
}

/* The number that were taken. */
static int make_marks(int count) {
    int (*mark)(int, const char *) = api("vesper_mark"), taken = 0;
    while (count--) taken += mark(7, "again") == 0;
    return taken;
}

int main(void) {
    char line[100], name[100];
    pthread_t thread;
    setvbuf(stdout, NULL, _IOLBF, 0);
    pthread_create(&thread, NULL, helper, NULL);
    while (sem_wait(&answered)) {}
    printf("ready %d %d\n", getpid(), helper_id);
    while (fgets(line, sizeof line, stdin)) {
        int number = 0;
        if (!strcmp(line, "first\n")) first();
        if (!strcmp(line, "second\n")) second();
        if (!strcmp(line, "third\n")) third();
        if (!strcmp(line, "write\n")) write_megabyte();
        if (!strcmp(line, "grow\n")) {
            volatile char *memory = malloc(50 << 20);
            for (int i = 0; i < 50 << 20; i += 4096) memory[i] = 1;
        }
        if (!strcmp(line, "child writes\n")) {
            if (!fork()) write_megabyte(), _exit(0);
            wait(NULL);
        }
        if (!strcmp(line, "aside\n")) {
            sem_post(&asked);
            while (sem_wait(&answered)) {}
        }
        if (sscanf(line, "marks %d", &number) == 1) number = make_marks(number);
        if (sscanf(line, "name %d %99s", &number, name) == 2) number = name_it(number, name);
        printf("done %d\n", number);
    }
    return 0;
}
