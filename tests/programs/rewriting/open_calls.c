// Reaches `leaf` through each kind of frame that an unwinder meets. The argument picks one.
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define KEEP __attribute__((noinline))

static volatile int sink, size = 100;
static void *volatile escaped;

KEEP void leaf(void) { sink++; }

KEEP void large(void) {
    char bytes[20000];
    escaped = bytes;
    leaf();
    sink++;
}

KEEP void realigned(int a, int b, int c, int d, int e, int f, int on_stack) {
    _Alignas(64) char bytes[64];
    escaped = bytes;
    escaped = alloca(size);
    large();
    sink += a + b + c + d + e + f + on_stack;
}

KEEP void work(void) {
    realigned(sink, sink, sink, sink, sink, sink, sink);
    sink++;
}

static int compare(const void *a, const void *b) {
    work();
    return *(int *)a - *(int *)b;
}

static void on_signal(int number) { work(); }
static void *in_thread(void *unused) { return work(), NULL; }

// Each calls its argument under an unwind rule that leads into nowhere.
void far_frame(void (*)(void)), wild_rbp(void (*)(void)), no_table(void (*)(void));
__asm__(".text\n"
        "far_frame: .cfi_startproc; push %rax; .cfi_def_cfa_offset 0x7ffffff0\n"
        "  call *%rdi; pop %rax; ret; .cfi_endproc\n"
        "wild_rbp: .cfi_startproc; .cfi_escape 0x0f, 3, 0x76, 0, 0x06; push %rbp; mov $4096, %ebp\n"
        "  call *%rdi; pop %rbp; ret; .cfi_endproc\n"
        "no_table: push %rax; call *%rdi; pop %rax; ret\n");

int main(int count, char **arguments) {
    const char *kind = arguments[1];
    static char other_stack[1 << 17];
    if (!strcmp(kind, "callback")) {
        int numbers[] = {3, 1, 2};
        qsort(numbers, 3, sizeof *numbers, compare);
    } else if (!strcmp(kind, "signal")) {
        sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
        for (int round = 0; round < 2; round++) {
            sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = round * SA_ONSTACK}, NULL);
            raise(SIGUSR1);
        }
    } else if (!strcmp(kind, "thread")) {
        pthread_t thread;
        pthread_create(&thread, NULL, in_thread, NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(kind, "fiber")) {
        static ucontext_t home, fiber;
        getcontext(&fiber);
        fiber.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack};
        fiber.uc_link = &home;
        makecontext(&fiber, work, 0);
        swapcontext(&home, &fiber);
    } else if (!strcmp(kind, "plugin")) {
        for (int round = 0; round < 2; round++) {
            void *plugin = dlopen("./plugin.so", RTLD_NOW);
            ((void (*)(void (*)(void)))dlsym(plugin, "call_back"))(work);
            dlclose(plugin);
        }
    } else {
        far_frame(leaf);
        wild_rbp(leaf);
        no_table(leaf);
    }
    printf("%s\n", kind);
}
