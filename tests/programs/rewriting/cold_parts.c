// Functions that only a pointer or a tail jump leads to. Each jumps into the middle of its cold part, and back.
#include <stdio.h>

static volatile int total;

__attribute__((cold, noipa)) void rarely(int n) { total += n; }

// gcc sees that this needs no aligned stack and keeps the registers, so its caller makes no frame.
__attribute__((cold, noinline)) static void seldom(void) { total++; }

#define WITH_COLD_CALLS(name, call)          \
    __attribute__((noipa)) int name(int n) { \
        if (n % 10 == 1) call;               \
        total += n;                          \
        if (n % 10 == 2) call;               \
        total ^= n;                          \
        return total + n;                    \
    }

WITH_COLD_CALLS(framed, rarely(n))
WITH_COLD_CALLS(jumped_to, rarely(n))
WITH_COLD_CALLS(frameless, seldom())

__attribute__((noipa)) int jumps(int n) { return jumped_to(n + 10); }
__attribute__((noipa)) int jumps_too(int n) { return jumped_to(n + 20); }

int (*volatile table[])(int) = {framed, frameless, jumps, jumps_too};

int main(void) {
    long sum = 0;
    for (int n = 0; n < 400; n++) sum += table[n % 4](n / 4);
    printf("%ld\n", sum);
}
