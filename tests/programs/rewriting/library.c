// A library that calls its own exports through the PLT, and has thread-local data.
#include <string.h>

__thread int calls;

__attribute__((noinline)) int measure(const char *text) { return strlen(text) + calls++; }
int measure_twice(const char *text) { return measure(text) * 100 + measure(text + 1); }

__attribute__((constructor)) static void construct(void) { measure("early"); }
