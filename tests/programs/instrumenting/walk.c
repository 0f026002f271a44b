/* `walk SEED` calls at random: directly, by pointer, as a tail call and through the C library, and leaves by
   return or by longjmp. It prints each call's path as it knows it, one letter for each function. */
#include "common.h"
#include <setjmp.h>

enum { DEEPEST = 7 };
static char path[DEEPEST + 2];
static jmp_buf *catcher;
static unsigned long state;

static inline __attribute__((always_inline)) unsigned pick(unsigned count) {
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 33) % count;
}

typedef void Step(int depth);
Step a, b, c;
static Step *const volatile steps[] = {a, b, c};

APART int callback(const void *depth, const void *unused) {
    steps[pick(3)](*(const int *)depth);
    STAY;
    return 0;
}

APART void guard(int depth) {
    jmp_buf here, *outer = catcher;
    catcher = &here;
    if (!_setjmp(here)) steps[pick(3)](depth);
    catcher = outer;
}

#define STEP(name, next) \
    APART void name(int depth) { \
        path[depth] = #name[0], path[depth + 1] = 0; \
        puts(path); \
        while (depth < DEEPEST) switch (pick(11)) { \
            case 0: case 1: next(depth + 1); break; \
            case 2: steps[pick(3)](depth + 1); break; \
            case 3: guard(depth + 1); break; \
            case 4: { static int depths[DEEPEST][2]; depths[depth][0] = depth + 1; \
                      qsort(depths[depth], 2, sizeof(int), callback); break; } \
            case 5: return next(depth); \
            case 6: return steps[pick(3)](depth); \
            case 7: _longjmp(*catcher, 1); \
            default: STAY; return; \
        } \
        STAY; \
    }
STEP(a, b)
STEP(b, c)
STEP(c, a)

int main(int count, char **arguments) {
    state = atol(arguments[1]);
    for (int i = 0; i < 300; i++) guard(0);
    return 0;
}
