#include <stdlib.h>
#include <vesper.h>

#include "known.h"

FRAME void *while_off(void) { return kept(malloc(1)); }
FRAME void *before(void) { return kept(malloc(10)); }
FRAME void *freed_within(void) { return kept(malloc(100)); }
FRAME void *freed_after(void) { return kept(malloc(1000)); }
FRAME void *never_freed(void) { return kept(malloc(10000)); }

int main(void) {
    void *unseen = while_off();
    vesper_start(VESPER_PROCESS, VESPER_CURRENT);
    free(unseen);
    before();
    vesper_mark(1, "first");
    free(freed_within());
    void *held = freed_after();
    never_freed();
    vesper_mark(2, "second");
    vesper_suspend(VESPER_THREAD, VESPER_CURRENT);
    free(held);
    while_off();
    return vesper_mark(3, "third");
}
