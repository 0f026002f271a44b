// Of three requests of 50 ms, the very end of the first is recorded, the second whole, and the very start of the third.
#include "../instrumenting/common.h"
#include <vesper.h>

APART void request(int number) {
    if (number == 3) vesper_stop(VESPER_SESSION, VESPER_CURRENT);
    usleep(50000);
    if (number == 1) vesper_start(VESPER_SESSION, VESPER_CURRENT);
    STAY;
}

int main(void) {
    for (int number = 1; number <= 3; number++) request(number);
}
