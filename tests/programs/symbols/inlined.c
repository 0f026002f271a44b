/* main > exported > hidden > middle (inlined) > inner (inlined). Tests find lines by their comments. */
#include "spin.h"

volatile unsigned long sink;

INLINED void inner(int rounds) { /* inner is declared */
    for (int i = 0; i < rounds; i++) sink += i; /* hot */
}

INLINED void middle(int rounds) {
    inner(rounds); /* calls inner */
    sink++;
}

static void hidden(int rounds);

OUTLINED void exported(void) {
    FOR_A_WHILE hidden(1000000);
    sink++;
}

/* GCC specialises it for its one argument, as hidden.constprop.0. */
OUTLINED static void hidden(int rounds) { /* hidden is declared */
    middle(rounds); /* calls middle */
}

int main(void) {
    exported();
    return 0;
}
