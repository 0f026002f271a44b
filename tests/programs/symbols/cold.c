/* Spends its time in the part of `work` that GCC moves to work.cold. */
#include "spin.h"

volatile unsigned long sink;

OUTLINED __attribute__((cold)) void rarely(void) { sink++; }

OUTLINED void work(int surprise) {
    if (surprise) {
        rarely();
        FOR_A_WHILE for (int i = 0; i < 1000000; i++) sink += i;
    }
    sink++;
}

int main(int count, char **arguments) {
    work(count && arguments);
    return 0;
}
