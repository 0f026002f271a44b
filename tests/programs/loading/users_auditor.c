// Somebody else's auditor, which says when it is loaded and when the program is about to run.
#include <stdint.h>
#include <unistd.h>

unsigned la_version(unsigned version) { return write(1, "auditor loaded\n", 15) > 0; }
void la_preinit(uintptr_t *cookie) { (void)!write(1, "auditor ready\n", 14); }
