// With an argument, every call of `parse` throws; without, one in 100,000 does.
#include "../recording/spin.h"

#include <stdexcept>

volatile int sum;

KEEP int parse(int number, int period) {
    if (number % period == 0) throw std::invalid_argument("no number");
    return number;
}

int main(int count, char **) {
    int period = count > 1 ? 1 : 100000;
    FOR_CPU_MS(200) for (int i = 0; i < 500 * (count > 1 ? 1 : 1000); i++) {
        try {
            sum = parse(i, period);
        } catch (const std::invalid_argument &) {
        }
    }
}
