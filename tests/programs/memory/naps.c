#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "known.h"

int main(void) {
    free(kept(malloc(10)));
    /* Where perf events are denied, a program without hooks has to be found by looking. */
    usleep(250000);
    puts("done");
}
