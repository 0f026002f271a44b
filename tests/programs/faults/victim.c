/* `victim PHASES MS [PHASE MAPPING PLACE INK SEED THEN]` goes through phases of MS each, and exits with 7.

   Each phase is a function of its own that computes, allocates and waits for a lock, so every method sees it. A line
   tells when each has ended. With MS 0, a phase begins at each byte of the input. After PHASE it scribbles.
   With BUSY set, it spends its spare time on making threads and children. */
#include "../recording/spin.h"
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>

#include "scribble.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int asked[2], held[2];
static void *volatile blocks[200];

static void *hold(void *unused) {
    for (char token; read(asked[0], &token, 1) == 1;) {
        pthread_mutex_lock(&lock);
        if (write(held[1], &token, 1) != 1) break;
        /* glibc's word for a lock that has a waiter. */
        while (__atomic_load_n(&lock.__data.__lock, __ATOMIC_ACQUIRE) != 2) usleep(200);
        pthread_mutex_unlock(&lock);
    }
    exit(1);
    return unused;
}

KEEP void tiny(void) { NO_TAIL_CALL; }

KEEP void work(int phase) {
    SPIN(14);
    for (int i = 0; i < 300; i++) tiny();
    blocks[phase] = malloc(1000);
    char token = 0;
    if (write(asked[1], &token, 1) != 1 || read(held[0], &token, 1) != 1 || !blocks[phase]) exit(2);
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

#define TEN(each, tens) \
    each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) each(tens##5) each(tens##6) each(tens##7) \
    each(tens##8) each(tens##9)
#define ALL(each) \
    TEN(each, ) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4) TEN(each, 5) TEN(each, 6) TEN(each, 7) \
    TEN(each, 8) TEN(each, 9) TEN(each, 10) TEN(each, 11) TEN(each, 12) TEN(each, 13) TEN(each, 14) \
    TEN(each, 15) TEN(each, 16) TEN(each, 17) TEN(each, 18)
#define DEFINE(number) KEEP void phase_##number(void) { work(number); NO_TAIL_CALL; }
#define NAME(number) phase_##number,
ALL(DEFINE)
static void (*const phases[])(void) = {ALL(NAME)};

static void *visit(void *unused) {
    free(strdup("visit"));
    return unused;
}

static void make_thread_and_child(void) {
    pthread_t thread;
    int status = 0;
    if (pthread_create(&thread, NULL, visit, NULL) || pthread_join(thread, NULL)) exit(3);
    pid_t child = fork();
    if (!child) _exit(visit(NULL) ? 1 : 5);
    if (child < 0 || waitpid(child, &status, 0) != child || status != 5 << 8) exit(4);
}

int main(int count, char **arguments) {
    int all = atoi(arguments[1]), length_ms = atoi(arguments[2]), scribble_after = count > 8 ? atoi(arguments[3]) : -1;
    char line;
    pthread_t holder;
    setvbuf(stdout, NULL, _IOLBF, 0);
    /* Under sampling, only a program that uses the API shares any memory. */
    void *api = scribble_after < 0 || !getenv("VESPER_RUNTIME") ? NULL : dlopen(getenv("VESPER_RUNTIME"), RTLD_NOW);
    if (api) ((int (*)(int, const char *))dlsym(api, "vesper_mark"))(1, "joined");
    printf("ready %d\n", getpid());
    if (pipe(asked) || pipe(held) || pthread_create(&holder, NULL, hold, NULL)) return 3;
    for (int phase = 0; phase < all && (length_ms || read(0, &line, 1) == 1); phase++) {
        double end = clock_ms(CLOCK_MONOTONIC) + length_ms;
        phases[phase]();
        printf("phase %d %.3f\n", phase, clock_ms(CLOCK_MONOTONIC) / 1e3);
        if (phase % 8 == 3) make_thread_and_child();
        while (getenv("BUSY") && clock_ms(CLOCK_MONOTONIC) < end) make_thread_and_child();
        double left = end - clock_ms(CLOCK_MONOTONIC);
        if (left > 0 && poll(NULL, 0, left)) return 6;
        if (phase == scribble_after) scribble(arguments[4], arguments[5], arguments[6], atoi(arguments[7]), arguments[8]);
    }
    puts("end");
    return 7;
}
