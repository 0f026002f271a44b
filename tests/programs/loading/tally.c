// A library that counts each thread's calls in SIZE bytes of thread-local storage.
#ifndef SIZE
#define SIZE 8
#endif

static __thread volatile unsigned char calls[SIZE];

int tally(void) { return ++calls[SIZE - 1]; }
