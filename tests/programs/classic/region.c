/* Takes 300 steps between StartProfile and StopProfile, and others outside them. */
#include "../instrumenting/common.h"
#include <VSPerf.h>

APART void step(void) { work(100); }

APART void steps(int count) {
    while (count--) step();
    STAY;
}

APART int region(void) {
    steps(10);
    int started = StartProfile(PROFILE_GLOBAL, PROFILE_CURRENTID);
    steps(300);
    int stopped = StopProfile(PROFILE_GLOBAL, PROFILE_CURRENTID);
    steps(20);
    return started != PROFILE_OK || stopped != PROFILE_OK;
}

APART int outer(void) {
    int failed = region();
    STAY;
    return failed;
}

int main(void) {
    steps(1000);
    int failed = outer();
    steps(2000);
    return failed;
}
