/* Locks all its memory, and prints whether that worked and took in a reasonable amount. */
#include "common.h"
#include <sys/mman.h>

int main(void) {
    char line[256];
    long locked_kb = 0;
    printf("%d\n", mlockall(MCL_CURRENT | MCL_FUTURE));
    for (FILE *status = fopen("/proc/self/status", "r"); fgets(line, sizeof line, status);) sscanf(line, "VmLck: %ld", &locked_kb);
    printf("%d\n", locked_kb > 1000 && locked_kb < 20000);
}
