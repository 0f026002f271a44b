/* A function that keeps a frame of its own, and a block that the compiler cannot remove. */
#define FRAME __attribute__((noinline, noipa))

static inline void *kept(void *block) {
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}
