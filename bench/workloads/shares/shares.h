/* Programs that know their own shares. `PROGRAM [ROUNDS]` prints lines of `FUNCTION PERCENT`: the function's elapsed
   time, with its callees, as a share of that of `run`. A round takes about a millisecond.

   A call is too short to time, so calls are timed in batches. Nothing here is a call itself, so a profiler's probes do
   not see where a batch ends. */
#include <stdio.h>
#include <stdlib.h>
#include <x86intrin.h>

#define CALLED __attribute__((noipa))
#define INLINED static inline __attribute__((always_inline))

typedef unsigned long word;

#define TIMED(ticks, statement)                                                                                        \
    do {                                                                                                               \
        word began = __rdtsc();                                                                                        \
        statement;                                                                                                     \
        (ticks) += __rdtsc() - began;                                                                                  \
    } while (0)

#define BATCH(ticks, calls, statement) TIMED(ticks, for (long call = 0, end = (calls); call < end; call++) statement)

/* Each step waits for the last, so the loop around a call hides behind the call's work. */
INLINED word churn(word x, long steps) {
    for (long i = 0; i < steps; i++) x = (x ^ (x >> 29)) * 0x9e3779b97f4a7c15ul + i;
    return x;
}

/* From half of `usual` to one and a half, so that rounds do not keep step with a sampler. */
INLINED long varied(long usual, long round) {
    return usual / 2 + churn(round + 1, 3) % usual;
}

INLINED long rounds_asked(int argc, char **argv) {
    return argc > 1 ? atol(argv[1]) : 350;
}

INLINED void print_share(const char *function, word ticks, word all) {
    printf("%s %.2f\n", function, 100.0 * ticks / all);
}
