/* A function that waits for memory, which hides the cost of probes, beside one that keeps the core busy. */
#include "shares.h"

enum { LINKS = 1 << 24 };

static word chases_ticks, computes_ticks, all;
static unsigned next[LINKS];

CALLED word chases(word link, int hops) {
    while (hops--) link = next[link];
    return link;
}

CALLED word computes(word x, int steps) {
    word a = x, b = x + 1, c = x + 2;
    while (steps--) a += b ^ steps, b += c >> 3, c ^= a << 5;
    return a + b + c;
}

CALLED word run(long rounds) {
    word link = 0, x = 1;
    for (long round = 0; round < rounds; round++) {
        BATCH(chases_ticks, varied(4000, round), link = chases(link, 1));
        BATCH(computes_ticks, varied(25000, round), x = computes(x, 24));
    }
    return link + x;
}

int main(int argc, char **argv) {
    /* One cycle through every link, in an order that no prefetcher follows. */
    for (unsigned link = 0; link < LINKS; link++) next[link] = (link * 1664525 + 1013904223) % LINKS;
    TIMED(all, run(rounds_asked(argc, argv)));
    print_share("chases", chases_ticks, all);
    print_share("computes", computes_ticks, all);
}
