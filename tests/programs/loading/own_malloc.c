// Its `malloc` calls a library that uses thread-local storage. Two threads say how many modules' storage they lack.
#define _GNU_SOURCE
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

int tally(void);
void *__libc_malloc(size_t);

void *malloc(size_t size) { return tally(), __libc_malloc(size); }

static int count_missing(struct dl_phdr_info *module, size_t size, void *missing) {
    *(int *)missing += module->dlpi_tls_modid && !module->dlpi_tls_data && !strstr(module->dlpi_name, "libvesper");
    return 0;
}

static void *check(void *unused) {
    int missing = 0, before = tally();
    dl_iterate_phdr(count_missing, &missing);
    void *(*volatile allocate)(size_t) = malloc;
    allocate(1);
    printf("counted %d, missing %d\n", tally() - before - 1, missing);
    return 0;
}

int main(void) {
    pthread_t thread;
    check(0);
    return pthread_create(&thread, 0, check, 0) || pthread_join(thread, 0);
}
