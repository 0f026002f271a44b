/* A deep recursion and a bushy one, beside a loop that calls nothing. */
#include "shares.h"

static word deep_ticks, bushy_ticks, flat_ticks, all;

CALLED word deep(word x, int depth) {
    return churn(depth ? deep(churn(x, 3), depth - 1) : x, 3);
}

CALLED word bushy(word x, int depth) {
    return churn(depth ? bushy(bushy(x, depth - 1), depth - 1) : x, 5);
}

CALLED word flat(word x, long steps) {
    return churn(x, steps);
}

CALLED word run(long rounds) {
    word x = 1;
    for (long round = 0; round < rounds; round++) {
        BATCH(deep_ticks, varied(40, round), x = deep(x, 500));
        BATCH(bushy_ticks, varied(16, round), x = bushy(x, 10));
        TIMED(flat_ticks, x = flat(x, varied(300000, round)));
    }
    return x;
}

int main(int argc, char **argv) {
    TIMED(all, run(rounds_asked(argc, argv)));
    print_share("deep", deep_ticks, all);
    print_share("bushy", bushy_ticks, all);
    print_share("flat", flat_ticks, all);
}
