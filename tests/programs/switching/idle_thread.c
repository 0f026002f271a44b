// Answers each line. For "wake", a second thread does, which otherwise sleeps.
#include "../instrumenting/common.h"

static int wake[2];

APART void answer(void) { (void)!write(1, "done\n", 5); STAY; }

APART void *sleeper(void *unused) {
    for (char byte; read(wake[0], &byte, 1) == 1;) answer();
    return unused;
}

int main(void) {
    pthread_t thread;
    if (pipe(wake) || pthread_create(&thread, 0, sleeper, 0)) abort();
    for (char line[64]; fgets(line, sizeof line, stdin);) strcmp(line, "wake\n") ? answer() : (void)!write(wake[1], "", 1);
}
