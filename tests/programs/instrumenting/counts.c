/* Each way of calling, a known number of times. */
#include "common.h"

APART long leaf(long x) { return x * 3 + 1; }
APART long looping(long x) { work(3); return x; }
APART long fib(long n) {
    long sum = n < 2 ? n : fib(n - 1) + fib(n - 2);
    STAY;
    return sum;
}
APART long jumps_on(long x) { return looping(x + 1); }
APART int jumps_out(const char *text) { return atoi(text) ? puts(text) : fflush(stdout); }
APART int compare(const void *a, const void *b) { sink++; return strcmp(a, b); }
APART long odd(long n);
APART long even(long n) { return n ? odd(n - 1) : 1; }
APART long odd(long n) { return n ? even(n - 1) : 0; }
APART void outer(void) {
    long (*volatile pointer)(long) = looping;
    for (int i = 0; i < 1000; i++) sink += leaf(i) + jumps_on(i) + pointer(i);
    STAY;
}

int main(void) {
    char words[200][4];
    for (int i = 0; i < 200; i++) snprintf(words[i], 4, "%d", i * 77 % 200);
    qsort(words, 200, 4, compare);
    printf("compare %lu\n", sink);
    outer();
    for (int i = 0; i < 7; i++) jumps_out("0");
    printf("%ld %ld\n", fib(15), even(1000000));
    return 3;
}
