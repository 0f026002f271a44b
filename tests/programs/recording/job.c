/* A step of a build: `job spin MS`, `job leak`, `job fail`, or anything else to end at once. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

void *volatile leaked;

int main(int argc, char **argv) {
    if (!strcmp(argv[1], "spin"))
        while (clock() < atol(argv[2]) * (CLOCKS_PER_SEC / 1000))
            for (volatile int i = 0; i < 20000; i++) continue;
    if (!strcmp(argv[1], "leak"))
        for (int i = 0; i < 100; i++) leaked = malloc(77);
    return strcmp(argv[1], "fail") ? 0 : 3;
}
