// Prints what a program can learn of itself, and uses what a restart of the loader could have broken.
#include "which.h"
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

extern char **environ, _start[];
extern const unsigned __rseq_size __attribute__((weak));
static volatile char zeros[100000];
static volatile int seven = 7;

static void print_variables(const char *when) {
    for (char **it = environ; *it; it++)
        if (!strncmp(*it, "GLIBC_", 6) || !strncmp(*it, "USERS_", 6)) printf("%s %s\n", when, *it);
}

__attribute__((constructor)) static void early(void) { print_variables("early"); }

int main(int count, char **arguments) {
    printf("program: %s\n", which());
    for (int i = 0; i < count; i++) printf("argument %s\n", arguments[i]);
    char path[4096] = "";
    printf("file %s\n", readlink("/proc/self/exe", path, sizeof path - 1) < 0 ? "unknown" : path);
    printf("executed as %s\n", (char *)getauxval(AT_EXECFN));
    Dl_info module;
    printf("module %s\n", dladdr(main, &module) ? module.dli_fname : "unknown");
    printf("entry is right %d\n", getauxval(AT_ENTRY) == (size_t)_start);
    printf("rseq %u\n", &__rseq_size ? __rseq_size : 0);
    print_variables("late");

    int sum = seven;
    for (size_t i = 0; i < sizeof zeros; i++) sum += zeros[i];
    printf("data %d\n", sum);
    char *heap = sbrk(32 << 20);
    printf("heap grew %d\n", heap != (void *)-1 && memset(heap, 1, 32 << 20));
    for (int descriptor = 0; descriptor < 32; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0) printf("open %d\n", descriptor);
    return 3;
}
