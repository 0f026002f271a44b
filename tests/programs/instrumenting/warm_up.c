// `request` works for long by itself before it makes any call, and then makes many short ones.
#include "common.h"

APART void brief(void) { work(2); }

APART void request(void) {
    for (double start = seconds(CLOCK_THREAD_CPUTIME_ID); seconds(CLOCK_THREAD_CPUTIME_ID) < start + 0.2;) work(2000000);
    for (int call = 0; call < 2000000; call++) brief();
}

int main(void) { request(); STAY; }
