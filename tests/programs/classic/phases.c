/* Each phase takes a number of steps that is a power of ten, so their sum tells which were recorded. */
#include "../instrumenting/common.h"

APART void step(void) { work(100); }
APART int tiny(int number) { return number + 1; }

#define PHASE(name, count) APART void name(void) { for (int i = 0; i < count; i++) step(); STAY; }
PHASE(load, 1)
PHASE(solve, 10)
PHASE(save, 100)
PHASE(background, 1000)

static void *helper(void *unused) {
    background();
    return unused;
}

APART void share(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, helper, NULL);
    pthread_join(thread, NULL);
    STAY;
}

int main(int argc, char **argv) {
    load(), solve(), save(), share();
    for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);
    return tiny(-1);
}
