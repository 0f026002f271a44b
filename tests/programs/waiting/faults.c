/* The argument names a function, each of which has one fault, but for `healthy` and `parallel`. */
#include "../recording/spin.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define MS 200
#define PAGES 4096

void *volatile kept;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

KEEP unsigned mix(unsigned state, int rounds) {
    for (int i = 0; i < rounds; i++) state = state * 31 + (state >> 7) + i;
    return state;
}

/* It allocates, locks and calls the kernel too, but little. */
KEEP void *healthy(void *state) {
    FOR_CPU_MS(MS) {
        pthread_mutex_lock(&mutex);
        free(kept = malloc(100));
        pthread_mutex_unlock(&mutex);
        state = (void *)(size_t)mix((size_t)state, 500000);
    }
    return state;
}

KEEP void allocating(void) {
    FOR_CPU_MS(MS) for (int i = 0; i < 20000; i++) free(kept = malloc(2000 + i % 500));
}

KEEP void copying(void) {
    static char bytes[1 << 18];
    int source = open("/dev/urandom", O_RDONLY);
    FOR_CPU_MS(MS) read(source, bytes, sizeof bytes);
}

KEEP void faulting(void) {
    char *pages = mmap(0, PAGES << 12, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, PAGES << 12, MADV_NOHUGEPAGE);
    FOR_CPU_MS(2 * MS) {
        for (int i = 0; i < PAGES; i++) pages[i << 12] = 1;
        madvise(pages, PAGES << 12, MADV_DONTNEED);
    }
}

KEEP void syncing(int file) {
    static char bytes[PAGES << 10];
    for (double end = clock_ms(CLOCK_MONOTONIC) + MS; clock_ms(CLOCK_MONOTONIC) < end;) {
        pwrite(file, bytes, sizeof bytes, 0);
        fsync(file);
    }
}

/* Prints how many pages came from the disk, which is none where the folder is in memory. */
KEEP void paging(void) {
    int file = open("pages", O_CREAT | O_RDWR, 0600);
    syncing(file);
    for (double end = clock_ms(CLOCK_MONOTONIC) + 3 * MS; clock_ms(CLOCK_MONOTONIC) < end;) {
        posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
        volatile char *pages = mmap(0, PAGES << 10, PROT_READ, MAP_SHARED, file, 0);
        madvise((void *)pages, PAGES << 10, MADV_RANDOM);
        for (int i = 0; i < PAGES / 4; i++) pages[i << 12];
        munmap((void *)pages, PAGES << 10);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_majflt);
}

KEEP void *contending(void *unused) {
    for (int i = 0; i < 4; i++) {
        pthread_mutex_lock(&mutex);
        usleep(25000);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

KEEP void *spare(void *unused) {
    for (;;) pause();
}

static void in_threads(void *(*function)(void *), int count, int joins) {
    pthread_t threads[count];
    for (int i = 0; i < count; i++) pthread_create(&threads[i], 0, function, 0);
    for (int i = 0; i < count && joins; i++) pthread_join(threads[i], 0);
}

int main(int count, char **arguments) {
#define IS(name) !strcmp(arguments[1], name)
    if (IS("healthy")) kept = healthy(0);
    if (IS("parallel")) in_threads(healthy, 3, 1);
    if (IS("lopsided")) in_threads(spare, 3, 0), kept = healthy(healthy(0));
    if (IS("allocating")) allocating();
    if (IS("copying")) copying();
    if (IS("faulting")) faulting();
    if (IS("paging")) paging();
    if (IS("contending")) in_threads(contending, 4, 1);
    if (IS("sleeping")) usleep(MS * 1000);
}
