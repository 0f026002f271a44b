#include <cstdint>
#include <new>

#include "known.h"

struct alignas(128) Wide { char bytes[256]; };

extern "C" FRAME void keeps() {
    kept(new long), kept(new long[2]), kept(new (std::nothrow) char[32]), kept(new (std::nothrow) int);
    kept(new Wide), kept(new Wide[2]), kept(new (std::nothrow) Wide);
}

extern "C" FRAME void deletes() {
    delete static_cast<long *>(kept(new long));
    delete[] static_cast<long *>(kept(new long[2]));
    delete static_cast<Wide *>(kept(new Wide));
}

int main() {
    try {
        volatile std::size_t too_much = SIZE_MAX / 4;
        kept(new char[too_much]);
        return 1;
    } catch (const std::bad_alloc &) {
    }
    keeps();
    deletes();
}
