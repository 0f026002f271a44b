/* A hot short function that is very slow once in 100,000 calls, beside one that is always short. */
#include "shares.h"

static word rarely_slow_ticks, steady_ticks, all;

CALLED word rarely_slow(word x) {
    static long calls;
    return churn(x, ++calls % 100000 ? 6 : 4000000);
}

CALLED word steady(word x) {
    return churn(x, 24);
}

CALLED word run(long rounds) {
    word x = 1;
    for (long round = 0; round < rounds; round++) {
        BATCH(rarely_slow_ticks, varied(10000, round), x = rarely_slow(x));
        BATCH(steady_ticks, varied(10000, round), x = steady(x));
    }
    return x;
}

int main(int argc, char **argv) {
    TIMED(all, run(rounds_asked(argc, argv)));
    print_share("rarely_slow", rarely_slow_ticks, all);
    print_share("steady", steady_ticks, all);
}
