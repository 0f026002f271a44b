// A library with SIZE bytes of thread-local storage. With -DALLOCATOR it counts calls to malloc in it.
#include "which.h"

#ifndef ALIGNMENT
#define ALIGNMENT 16
#endif

static __thread volatile char bytes[SIZE] __attribute__((aligned(ALIGNMENT))) = {42};

void describe(void) {
    printf("storage: %s\n", which());
    printf("holds %d, aligned %d\n", bytes[0], (size_t)bytes % ALIGNMENT == 0);
}

#ifdef ALLOCATOR
void *__libc_malloc(size_t);
void *malloc(size_t size) { return bytes[1]++, __libc_malloc(size); }
#endif
