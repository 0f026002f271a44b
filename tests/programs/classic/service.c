/* Starts up, then for each line of input takes that many steps, and answers. */
#include "../instrumenting/common.h"

APART void step(void) { work(100); }

APART void warm_up(void) {
    for (int i = 0; i < 1000; i++) step();
    STAY;
}

APART void handle(int steps) {
    while (steps--) step();
    STAY;
}

APART void clean_up(void) { step(); STAY; }

int main(void) {
    char line[32];
    warm_up();
    for (dprintf(1, "ready\n"); fgets(line, sizeof line, stdin); dprintf(1, "done\n")) handle(atoi(line));
    clean_up();
    return 0;
}
