/* Each function allocates a known amount. The argument picks the story. */
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "known.h"

#define PAGE 4096
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__))

FRAME void leaks(void) { for (int i = 0; i < 10; i++) kept(malloc(100)); }
FRAME void churns(void) { for (int i = 0; i < 1000; i++) free(kept(malloc(24))); }
FRAME void peaks(void) {
    void *blocks[8];
    for (int i = 0; i < 8; i++) blocks[i] = kept(malloc(1 << 20));
    for (int i = 0; i < 8; i++) free(blocks[i]);
}
FRAME void after_peak(void) { kept(malloc(1 << 20)); }
FRAME void grows(void) {
    void *block = NULL;
    for (size_t size = 1000; size <= 4000; size += 1000) block = kept(realloc(block, size));
    volatile size_t too_much = SIZE_MAX / 2;
    CHECK(kept(realloc(block, too_much)) == NULL && errno == ENOMEM);
    CHECK(kept(realloc(kept(malloc(5)), 0)) == NULL);
}
FRAME void every_kind(void) {
    void *block;
    CHECK(posix_memalign(&block, 64, 1) == 0);
    kept(block);
    kept(calloc(2, 1)), kept(aligned_alloc(4, 4)), kept(memalign(256, 8)), kept(valloc(16)), kept(pvalloc(32));
    kept(reallocarray(kept(NULL), 8, 8)), kept(malloc(0));
    free(kept(NULL));
}
FRAME void maps(void) {
    char *pages = mmap(NULL, 10 * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    munmap(pages + 2 * PAGE, 3 * PAGE);
    munmap(mremap(pages + 5 * PAGE, 5 * PAGE, 20 * PAGE, MREMAP_MAYMOVE), PAGE);
    kept(mmap(NULL, 1 << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static void *handed[4][5000];
FRAME void *produces(void *row) {
    for (int i = 0; i < 5000; i++) ((void **)row)[i] = kept(malloc(16));
    return NULL;
}
FRAME void *consumes(void *row) {
    for (int i = 1; i < 5000; i++) free(((void **)row)[i]);
    return NULL;
}
FRAME void on_threads(void *(*work)(void *)) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, work, handed[i]);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

FRAME void before_fork(void **block) { *block = kept(malloc(700)); }
FRAME void in_child(void) { kept(malloc(300)); }
FRAME void after_exec(void) { kept(malloc(900)); }
FRAME void forks(char *self) {
    void *block;
    before_fork(&block);
    if (fork() == 0) {
        free(block);
        in_child();
        execl(self, self, "exec", NULL);
    }
    wait(NULL);
}

/* The size of the block spells the path to it, so a stack that is reused wrongly shows in the sums. */
FRAME void left(unsigned path, int depth);
FRAME void right(unsigned path, int depth);
#define STEP(path, depth) (depth == 0 ? free(kept(malloc(path))) : (path >> (depth - 1) & 1 ? right : left)(path, depth - 1))
FRAME void left(unsigned path, int depth) { STEP(path, depth), kept(NULL); }
FRAME void right(unsigned path, int depth) { kept(alloca(rand() % 3 * 16 + 1)), STEP(path, depth), kept(NULL); }
FRAME void wanders(void) {
    for (int i = 0; i < 20000; i++) {
        int depth = 1 + rand() % 6;
        unsigned path = 1u << depth | rand() % (1u << depth);
        STEP(path, depth);
    }
}
FRAME void descends(int depth) { depth ? descends(depth - 1) : (void)kept(malloc(1)), kept(NULL); }
FRAME void in_handler(int signal) { kept(malloc(signal)); }
FRAME void raises(void) { signal(SIGUSR1, in_handler), raise(SIGUSR1), kept(NULL); }
FRAME void in_fiber(void) { kept(malloc(2)); }
FRAME void switches(void) {
    ucontext_t here, fiber;
    getcontext(&fiber);
    void *stack = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 1 << 16}, fiber.uc_link = &here;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&here, &fiber);
    munmap(stack, 1 << 16);
}

FRAME void loads(const char *path) {
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin);
    ((void (*)(void))dlsym(plugin, "run"))();
    dlclose(plugin);
}

FRAME void small(void) { free(kept(malloc(16))); }
FRAME void medium(void) { kept(malloc(1008)); }
FRAME void large(void) { kept(malloc(5000)); }

int main(int count, char **words) {
    const char *story = count > 1 ? words[1] : "";
    if (!strcmp(story, "heap")) leaks(), churns(), peaks(), after_peak(), grows(), every_kind(), maps();
    if (!strcmp(story, "threads")) on_threads(produces), on_threads(consumes);
    if (!strcmp(story, "fork")) forks(words[0]);
    if (!strcmp(story, "exec")) after_exec();
    if (!strcmp(story, "stacks")) wanders(), descends(20000), raises(), switches(), leaks();
    if (!strcmp(story, "plugins")) for (int i = 2; i < count; i++) loads(words[i]);
    if (!strcmp(story, "killed")) leaks(), kill(getpid(), SIGKILL);
    if (!strcmp(story, "many")) for (int i = atoi(words[2]); i > 0; i--) churns();
    /* Its rhythm is that of a period of 1,024 bytes, or with a byte more for each block, 1,026. */
    if (!strcmp(story, "rhythm")) for (int i = 0; i < 100000; i++) small(), medium(), i % 1000 ? (void)0 : large();
    return 0;
}
