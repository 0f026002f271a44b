// Wide and x87 values as arguments and results, on first calls, slow ones and hot ones.
#include "../instrumenting/common.h"

typedef float Wide __attribute__((vector_size(WIDTH)));

APART long double extended(long double a, double b) { work(2); return a / 3 + b; }
APART _Complex long double pair(long double a) { return extended(a, 0.5) + 1.0iL * extended(a, 0.25); }
APART Wide wide(Wide a, Wide b, long rounds) { work(rounds); return a / 2 + b; }

int main(void) {
    Wide sum = {0}, step;
    _Complex long double total = 0;
    for (int lane = 0; lane < WIDTH / 4; lane++) step[lane] = lane + 1;
    for (int round = 0; round < 10000; round++) {
        sum = wide(sum, step * (float)round, round % 100 ? 1 : 5000);
        total += pair(round);
    }
    for (int lane = 0; lane < WIDTH / 4; lane++) printf("%a ", sum[lane]);
    printf("%La %La\n", __real__ total, __imag__ total);
}
