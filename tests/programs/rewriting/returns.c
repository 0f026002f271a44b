// Prints return addresses, as the file states them if it is not position-independent.
#include <stdio.h>
#include <stdlib.h>

__attribute__((noipa)) void show(void) { printf("%lu\n", (unsigned long)__builtin_return_address(0)); }

__attribute__((noipa, noreturn)) void show_last(void) {
    printf("%lu\n", (unsigned long)__builtin_return_address(0));
    exit(0);
}

__attribute__((noipa)) void ends_in_call(void) {
    void (*volatile pointer)(void) = show;
    show();
    pointer();
    show_last();
}

int main(void) { ends_in_call(); }
