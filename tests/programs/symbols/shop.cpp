// main > Shop::Order::total > (anonymous namespace)::repeat > a lambda > Shop::Price::add, the last three inlined.
#include "spin.h"

volatile unsigned long sink;

namespace {
template <typename Action> INLINED void repeat(Action action) { FOR_A_WHILE action(); }
}

namespace Shop {
struct Price {
    __attribute__((always_inline)) void add(long count) const {
        for (long i = 0; i < count; i++) sink += i; /* hot */
    }
};

struct Order {
    void total(int count, double rate);
};

OUTLINED void Order::total(int count, double rate) {
    repeat([=]() __attribute__((always_inline)) { Price().add(count * rate); });
}
}

int main() {
    Shop::Order().total(1000000, 1.5);
    return 0;
}
