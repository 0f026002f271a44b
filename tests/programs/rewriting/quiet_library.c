// A library whose constructor allocates nothing.
static volatile int base;

__attribute__((constructor)) static void prepare_library(void) { base = 40; }

int answer(void) { return base + 2; }
