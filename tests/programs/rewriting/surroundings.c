// Prints what a program can see of the stub's work and of the new segments.
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#ifndef BSS_SIZE
#define BSS_SIZE 100000
#endif

volatile char zeros[BSS_SIZE];
static int first_errno;

__attribute__((noipa)) void early(void) { first_errno = errno; }
__attribute__((constructor)) static void construct(void) { early(); }

int main(void) {
    const char *error = dlerror();
    char *heap = sbrk(1 << 24);
    memset(heap, 1, 1 << 24);
    printf("errno %d, %s, secure %lu, ", first_errno, error ? error : "no error", getauxval(AT_SECURE));
    printf("bss %d\n", zeros[0] + zeros[BSS_SIZE - 1]);
}
