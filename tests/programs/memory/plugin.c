#include <stdlib.h>

#include "known.h"

FRAME void NAME(void) { kept(malloc(SIZE)); }
FRAME void run(void) { NAME(), kept(NULL); }
FRAME __attribute__((constructor)) void at_load(void) { kept(malloc(7)); }
