// Each way to throw and catch, a known number of times.
#include <cstdio>
#include <stdexcept>

#define KEEP extern "C" __attribute__((noinline))

static volatile int sink, ten = 10;

KEEP void cleaned() { sink = sink + 1; }

struct Guard {
    ~Guard() { cleaned(); }
};

KEEP void fail(int kind) {
    if (kind == 0) throw std::runtime_error("zero");
    if (kind == 1) throw 1;
    throw 2.5;
}

// Its last instruction is a call.
KEEP void ends_in_call(int kind) {
    fail(kind);
    __builtin_unreachable();
}

KEEP void guarded(int kind) {
    Guard guard;
    if (kind < 3) ends_in_call(kind);
}

KEEP void rethrows(int kind) {
    try {
        guarded(kind);
    } catch (double) {
        sink = sink + 100;
        throw;
    }
}

KEEP int specified(int kind) throw(int, double, std::exception) {
    rethrows(kind);
    return sink;
}

KEEP int once(int kind) {
    static int value = specified(kind);
    return value;
}

int main() {
    for (int round = 0; round < ten; round++) {
        try {
            std::printf("%d\n", round < 4 ? once(round) : specified(round % 4));
        } catch (const std::exception &error) {
            std::printf("%s\n", error.what());
        } catch (int number) {
            std::printf("int %d\n", number);
        } catch (...) {
            std::printf("other\n");
        }
    }
}
