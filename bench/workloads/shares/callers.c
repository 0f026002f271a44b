/* One leaf, called equally often by two callers, of which one asks ten times the work. */
#include "shares.h"

static word light_ticks, heavy_ticks, all;

CALLED word leaf(word x, long steps) {
    return churn(x, steps);
}

CALLED word light(word x) {
    return leaf(x, 8) + 1;
}

CALLED word heavy(word x) {
    return leaf(x, 80) + 1;
}

CALLED word run(long rounds) {
    word x = 1;
    for (long round = 0; round < rounds; round++) {
        BATCH(light_ticks, varied(8000, round), x = light(x));
        BATCH(heavy_ticks, varied(8000, round), x = heavy(x));
    }
    return x;
}

int main(int argc, char **argv) {
    TIMED(all, run(rounds_asked(argc, argv)));
    print_share("light", light_ticks, all);
    print_share("heavy", heavy_ticks, all);
}
