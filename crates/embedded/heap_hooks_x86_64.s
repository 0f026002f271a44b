# libvesper-heap.so: the allocator's functions.
    .include "hooks_x86_64.s"

.irp name, malloc, calloc, realloc, free, memalign, aligned_alloc, posix_memalign, valloc, pvalloc, mmap, munmap, mremap
    hook \name, \name
.endr
    hook mmap64, mmap

    initialiser vesper_hook_heap
