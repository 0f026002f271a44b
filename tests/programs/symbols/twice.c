/* Built twice, with and without SECOND. `shared` and each file's own `local` exist out of line and inlined. */
#include <string.h>

extern volatile long sink;

__attribute__((always_inline)) inline void shared(long by) { sink += by; } /* shared is declared */

#ifdef SECOND
volatile long sink;
extern void shared(long);

__attribute__((always_inline)) static inline void local(void) { sink *= 3; }
void (*second_local)(void) = local;

void second(const char *text) {
    shared(strlen(text));
    local();
}

/* The linker discards it. */
void unused(void) { shared(9); }
#else
__attribute__((always_inline)) static inline void local(void) { sink *= 5; }
void (*first_local)(void) = local;
void (*taken)(long) = shared;
void second(const char *);

/* Its first instruction belongs to an inlined function. */
__attribute__((noinline)) void first(void) { /* first is declared */
    shared(1);
    local();
    shared(2);
    local();
}

int main(int count, char **words) {
    extern void (*second_local)(void);
    first();
    second(words[count - 1]);
    first_local();
    second_local();
    taken(3);
    return 0;
}
#endif
