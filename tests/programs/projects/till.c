/* Prints its surroundings, works for 0.2 s, and exits with the status in STATUS. If its first argument is `serve`, it
   works and prints until there is a file named `closing`, or for two minutes. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned long sum;

__attribute__((noipa)) void count_coins(void) {
    for (int coin = 0; coin < 1000000; coin++) sum += coin; /* costly */
}

int main(int argc, char **argv) {
    char folder[4096];
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("process %d\nfolder %s\nshop %s\n", getpid(), getcwd(folder, sizeof folder), getenv("SHOP") ?: "none");
    for (int i = 1; i < argc; i++) printf("argument [%s]\n", argv[i]);
    if (argc > 1 && !strcmp(argv[1], "serve"))
        for (int round = 0; round < 6000 && access("closing", F_OK); round++) {
            count_coins();
            usleep(20000);
            if (round % 10 == 0) printf("round %d\n", round);
        }
    else
        while (clock() < CLOCKS_PER_SEC / 5) count_coins();
    return atoi(getenv("STATUS") ?: "0");
}
