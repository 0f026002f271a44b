/* Calls `beat` until its input ends, and then says how often. */
#include "../recording/spin.h"
#include <poll.h>

KEEP void beat(void) {
    for (int i = 0; i < 2000; i++) __asm__ volatile("");
}

KEEP void early(void) { SPIN(30); }

int main(void) {
    long beats = 0;
    struct pollfd input = {0, POLLIN, 0};
    early();
    while (!poll(&input, 1, 0))
        for (int i = 0; i < 1000; i++, beats++) beat();
    printf("beats %ld in %.0f\n", beats, cpu_ms());
    return 0;
}
