// A library that calls what it is given, and has a constructor.
static volatile int calls;

void call_back(void (*function)(void)) {
    function();
    calls++;
}

__attribute__((constructor)) static void prepare_library(void) { calls++; }
