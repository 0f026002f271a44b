// gcc's nested functions pass their context in r10, and their jumps lead into the original of a copied function.
#include <stdio.h>

#define KEEP __attribute__((noipa))

static void *buffer[5];

KEEP int counted(int n) { return n + 1; }
KEEP void jump_back(void) { __builtin_longjmp(buffer, 1); }

KEEP int catches(int n) {
    if (__builtin_setjmp(buffer)) return counted(n);
    jump_back();
    return 0;
}

KEEP int outer(int base) {
    __label__ escaped;
    KEEP int inner(int n) {
        if (n == 3) goto escaped;
        return base += n;
    }
    for (int n = 0;; n++) inner(n);
escaped:
    return counted(base);
}

int main(void) {
    for (int n = 0; n < 5; n++) printf("%d %d\n", outer(n), catches(n));
}
