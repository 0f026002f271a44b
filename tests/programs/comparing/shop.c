// Orders come by two paths. MORE adds lookups to the import, and SLOWER adds work to each, both in percent.
#include <stdlib.h>

#ifndef MORE
#define MORE 0
#endif
#ifndef SLOWER
#define SLOWER 0
#endif
#ifndef STEPS
#define STEPS 100
#endif

static volatile unsigned long sink;

// A chain of multiplications takes the same time wherever it lies in memory.
#define WORK(steps)                                          \
  unsigned long value = sink;                                \
  for (long step = 0; step < (steps); step++) value = value * value + step; \
  sink = value

__attribute__((noipa)) void lookup(void) { WORK(STEPS * (100L + SLOWER) / 100); }

#ifdef FORMAT_MS
#include <time.h>

// In one stretch of CPU time, so that neither chance nor the speed of a shared core changes its samples.
__attribute__((noipa)) void format(void) {
  static clock_t end;
  if (!end) end = clock() + FORMAT_MS * (CLOCKS_PER_SEC / 1000);
  while (end > 0 && clock() < end) { WORK(STEPS); }
  end = -1;
}
#else
__attribute__((noipa)) void format(void) { WORK(STEPS); }
#endif

__attribute__((noipa)) void import(void) {
  for (int order = 0; order < 600 + 10 * MORE; order++) lookup();
  sink++;
}

__attribute__((noipa)) void export(void) {
  for (int order = 0; order < 400; order++) {
    lookup();
    format();
  }
  sink++;
}

int main(void) {
  import();
  export();
  return getenv("FAIL") != NULL;
}
