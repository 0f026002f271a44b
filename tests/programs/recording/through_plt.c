#include "spin.h"

void empty(void);

KEEP void caller(void) {
    FOR_CPU_MS(200) for (int i = 0; i < 100000; i++) empty();
}

int main(void) {
    caller();
    return 0;
}
