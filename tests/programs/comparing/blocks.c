// Allocates BLOCKS blocks of 64 bytes.
#include <stdlib.h>

static void *volatile kept;

__attribute__((noipa)) void fill(void) {
  for (int block = 0; block < BLOCKS; block++) kept = malloc(64);
}

int main(void) {
  fill();
  return kept == NULL;
}
