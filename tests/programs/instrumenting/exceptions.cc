// Throws through frames, rethrows, and prints backtraces as the C library and the unwinder give them.
#include "common.h"
#include <dlfcn.h>
#include <execinfo.h>
#include <stdexcept>
#include <unwind.h>

static void show(void *address) {
    Dl_info found;
    dladdr(address, &found);
    printf("%s+%ld\n", found.dli_sname ? found.dli_sname : "?", (char *)address - (char *)found.dli_fbase);
}

extern "C" {
APART void released() { work(1); }
APART void caught() { work(1); }

APART void trace() {
    void *addresses[64];
    for (int size : {64, 2})
        for (int i = 0, count = backtrace(addresses, size); i < count; i++) show(addresses[i]);
    _Unwind_Backtrace([](_Unwind_Context *context, void *) {
        if (_Unwind_GetIP(context)) show((void *)_Unwind_GetIP(context));
        return _URC_NO_REASON;
    }, nullptr);
}

APART void thrower(int round) {
    if (round == 0) trace();
    throw std::runtime_error("thrown");
}

APART void guarded(int round) {
    struct Guard { ~Guard() { released(); } } guard;
    thrower(round);
}

APART void rethrower(int round) {
    try { guarded(round); } catch (...) { throw; }
}
}

int main() {
    for (int round = 0; round < 1000; round++) {
        try { rethrower(round); } catch (const std::exception &) { caught(); }
    }
    return 4;
}
