/* `tree wide` takes 2^17 different call paths, and `tree deep` recurses 100,000 deep. */
#include "common.h"

APART void right(int depth);
APART void left(int depth) { if (depth) left(depth - 1), right(depth - 1); STAY; }
APART void right(int depth) { if (depth) left(depth - 1), right(depth - 1); sink++; }
APART void rests(void) { usleep(50000); STAY; }
APART void down(int depth) { depth ? down(depth - 1) : rests(); STAY; }

int main(int count, char **arguments) {
    if (!strcmp(arguments[1], "wide")) left(16), down(3);
    else down(99999);
    puts("done");
}
