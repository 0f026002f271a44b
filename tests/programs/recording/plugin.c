/* Built once for each NAME, with the same size and layout. */
#include "spin.h"

KEEP void NAME(int ms) { SPIN(ms); }

void run(int ms) {
    NAME(ms);
    NO_TAIL_CALL;
}

void empty(void) {}
