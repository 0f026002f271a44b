// Reserves a terabyte of addresses 600 times.
#include <sys/mman.h>

int main(void) {
    for (int round = 0; round < 600; round++) {
        void *start = mmap(0, 1L << 40, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (start == MAP_FAILED || munmap(start, 1L << 40)) return 1;
    }
}
