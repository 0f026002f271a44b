/* What a stray pointer can do to the memory that a program shares with Vesper. */
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define WORDS_A_PAGE 512
#define INLINE static inline __attribute__((always_inline))

INLINE uint64_t draw(uint64_t *state) {
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

/* By its first letter: zeros, full, text, random, or mixed, which has numbers of every size. */
INLINE uint64_t ink_of(char ink, uint64_t *state) {
    if (ink == 'm') return draw(state) >> draw(state) % 64;
    return ink == 'z' ? 0 : ink == 'f' ? -1 : ink == 't' ? 0x2073657479622061 : draw(state);
}

/* `place` is everything in use, the first page, one page, some words that are not zero, or the number of one word.
   `then` it can stay, or leave. It calls nothing after its first write, since any call may have a probe. */
KEEP void scribble(const char *mapping, const char *place, const char *ink, uint64_t state, const char *then) {
    static unsigned char is_in_use[1 << 22];
    static uint64_t *pages[1 << 14];
    char line[512];
    uint64_t *start = NULL, *end = NULL, used = 0, word = atoi(place);
    FILE *maps = fopen("/proc/self/maps", "r");
    while (!start && fgets(line, sizeof line, maps))
        /* The first page of the switches is mapped twice. */
        if (strstr(line, mapping) && sscanf(line, "%p-%p", &start, &end) == 2 && end - start == WORDS_A_PAGE && *mapping != 'S')
            start = NULL;
    if (!start || end - start > sizeof is_in_use * WORDS_A_PAGE || mincore(start, (end - start) * 8, is_in_use)) exit(8);
    for (uint64_t page = 0; page < (end - start) / WORDS_A_PAGE && used < 1 << 14; page++)
        if (is_in_use[page] & 1) pages[used++] = start + page * WORDS_A_PAGE;
    puts("scribbling");

    uint64_t chosen = *place == 'o' ? draw(&state) % used : 0;
    if (*place <= '9') start[word] = ink_of(*ink, &state);
    for (uint64_t page = 0; page < used; page++)
        for (volatile uint64_t *at = pages[page]; at < pages[page] + WORDS_A_PAGE; at++)
            if (*place == 'e' || (*place == 'f' || *place == 'o') && page == chosen || *place == 's' && *at && draw(&state) % 24 == 0)
                *at = ink_of(*ink, &state);
    if (*then == 'l') __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(7));
}
