/* Requests of about 50 µs, each of which calls so many distinct functions. It prints the CPU time of one, in nanoseconds. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noipa))
#define STEP(name) APART static unsigned long name(unsigned long value, long rounds) { return mix(value, rounds); }
#define NAME(name) name,
#define TEN(each, prefix) each(prefix##0) each(prefix##1) each(prefix##2) each(prefix##3) each(prefix##4) \
    each(prefix##5) each(prefix##6) each(prefix##7) each(prefix##8) each(prefix##9)
#define HUNDRED(each, prefix) TEN(each, prefix##0) TEN(each, prefix##1) TEN(each, prefix##2) TEN(each, prefix##3) \
    TEN(each, prefix##4) TEN(each, prefix##5) TEN(each, prefix##6) TEN(each, prefix##7) TEN(each, prefix##8) TEN(each, prefix##9)
#define ALL(each) HUNDRED(each, step0) HUNDRED(each, step1) HUNDRED(each, step2)

static inline __attribute__((always_inline)) unsigned long mix(unsigned long value, long rounds) {
    while (rounds--) value = (value ^ value >> 29) * 0x9e3779b97f4a7c15;
    return value;
}

ALL(STEP)
static unsigned long (*const steps[])(unsigned long, long) = {ALL(NAME)};

APART unsigned long handle(unsigned long value, int count, long rounds) {
    for (int step = 0; step < count; step++) value = steps[step](value, rounds);
    return value;
}

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

/* With no arguments it prints the rounds of work that take 50 µs. */
int main(int count, char **words) {
    const long requests = 6000;
    static volatile unsigned long value = 1;
    double began = now_ns(), quickest = 1e18;
    if (count < 3) {
        for (int trial = 0; trial < 50; trial++, began = now_ns()) {
            value = handle(value, 1, 500000);
            quickest = now_ns() - began < quickest ? now_ns() - began : quickest;
        }
        return printf("%.0f\n", 500000 * 50e3 / quickest) < 0;
    }
    int functions = atoi(words[1]);
    for (long request = 0; request < requests; request++) value = handle(value, functions, atol(words[2]) / functions);
    return printf("%.0f\n", (now_ns() - began) / requests) < 0;
}
