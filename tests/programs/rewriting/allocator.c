// An allocator that ends the process if it is called before its constructor.
#include <stdlib.h>
#include <string.h>

static _Alignas(16) char pool[1 << 22];
static char *volatile next;

#ifndef BY_INIT
__attribute__((constructor))
#endif
void set_up_allocator(int count, char **arguments) {
    if (count < 1 || arguments[count]) abort();
    next = pool;
}

static void *take(size_t size) {
    if (!next) abort();
    size_t *block = (size_t *)(next + 16);
    next += (size + 31) & ~15ul;
    block[-1] = size;
    return block;
}

void *calloc(size_t count, size_t size) { return take(count * size); }
void free(void *block) {}

void *realloc(void *old, size_t size) {
    size_t old_size = old ? ((size_t *)old)[-1] : 0;
    // Not a tail jump: the loader calls this, and has no site to close the import's frame.
    void *volatile block = take(size);
    memcpy(block, old ? old : pool, old_size < size ? old_size : size);
    return block;
}

void *malloc(size_t size) { return take(size); }
