#include <time.h>

/* Repeats a block until the process has used a quarter of a second of CPU time. */
#define FOR_A_WHILE while (clock() < CLOCKS_PER_SEC / 4)

#define INLINED static inline __attribute__((always_inline))
#define OUTLINED __attribute__((noinline))
