/* Calls through each kind of PLT stub: a plain one, one whose address is also taken, and an indirect one. */
#include <stdlib.h>

#include "spin.h"

volatile long sink;

static long chosen(long value) { return value; }
static long (*resolve(void))(long) { return chosen; }
static long pick(long) __attribute__((ifunc("resolve")));

OUTLINED void calls(void) {
    sink = labs(sink);
    sink = abs((int)sink);
    sink = pick(sink);
}

int main(void) {
    int (*volatile taken)(int) = abs;
    FOR_A_WHILE for (int i = 0; i < 100000; i++) calls();
    return taken(0);
}
