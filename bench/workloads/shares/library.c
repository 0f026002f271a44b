/* Hot short calls of the C library, beside a short system call. */
#include "shares.h"
#include <string.h>
#include <unistd.h>

enum { BLOCKS = 500 };

static word memcmp_ticks, malloc_ticks, free_ticks, getppid_ticks, all;
char left[1024], right[1024];
static void *volatile blocks[BLOCKS];
static volatile size_t length = sizeof left;

CALLED word run(long rounds) {
    word x = 0;
    for (long round = 0; round < rounds; round++) {
        BATCH(memcmp_ticks, varied(20000, round), x += memcmp(left, right, length));
        for (long turn = varied(40, round); turn; turn--) {
            BATCH(malloc_ticks, BLOCKS, blocks[call] = malloc(16 + call % 96));
            BATCH(free_ticks, BLOCKS, free(blocks[call]));
        }
        BATCH(getppid_ticks, varied(3000, round), x += getppid());
    }
    return x;
}

int main(int argc, char **argv) {
    TIMED(all, run(rounds_asked(argc, argv)));
    print_share("memcmp", memcmp_ticks, all);
    print_share("malloc", malloc_ticks, all);
    print_share("free", free_ticks, all);
    print_share("getppid", getppid_ticks, all);
}
