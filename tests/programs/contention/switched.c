#include <vesper.h>

#include "scene.h"

pthread_mutex_t orders = PTHREAD_MUTEX_INITIALIZER;

#define WAITS(name)                    \
    FRAME void name(void) {            \
        pthread_mutex_lock(&orders);   \
        pthread_mutex_unlock(&orders); \
        NO_TAIL_CALL;                  \
    }
WAITS(while_off)
WAITS(from_before)
WAITS(across_mark)

static void release(void) { pthread_mutex_unlock(&orders); }

static void on_for_a_while(void) {
    nap(150);
    long start = now_ns();
    vesper_start(VESPER_PROCESS, VESPER_CURRENT);
    nap(HOLD_MS);
    vesper_stop(VESPER_PROCESS, VESPER_CURRENT);
    printf("on %ld\n", now_ns() - start);
    nap(150);
    release();
}

static void marks(void) {
    vesper_mark(1, "halfway");
    nap(HOLD_MS);
    release();
}

int main(void) {
    pthread_mutex_lock(&orders), scene("while_off", while_off, release);
    pthread_mutex_lock(&orders), scene("from_before", from_before, on_for_a_while);
    vesper_start(VESPER_PROCESS, VESPER_CURRENT);
    pthread_mutex_lock(&orders), scene("across_mark", across_mark, marks);
}
