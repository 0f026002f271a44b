/* Build it with -DENTRY=NAME -DINNER=NAME, and the other options below as needed. */
#include "common.h"

#if defined(IMPORTED)
void INNER(void);
#elif defined(SMALL)
APART void INNER(void) { sink++; }
#else
APART void INNER(void) { work(1); }
#endif

void ENTRY(int times) { while (times--) INNER(); }

#ifdef EARLY
__attribute__((constructor)) void early(void) { ENTRY(EARLY); }
#endif
