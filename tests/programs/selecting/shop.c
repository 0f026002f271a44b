/* Known counts: checkout 1, price_of 10, the small stock_level 10, and libtax's tax_on 10.
   With -DPLUGINS it also calls `discount` once in each library that its arguments name. */
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>

#ifndef BUILD
#define BUILD 1
#endif

long tax_on(long);
volatile long sink = 3;

__attribute__((noipa)) long stock_level(long item) { return item + sink; }

__attribute__((noipa)) long price_of(long item) { return tax_on(stock_level(item)) + 1; }

__attribute__((noipa)) long checkout(void) {
    long total = 0;
    for (long item = 0; item < 10; item++) total += price_of(item);
    return total + (long)cbrt(sink);
}

int main(int count, char **words) {
    printf("build %d: %ld\n", BUILD, checkout());
#ifdef PLUGINS
    for (int i = 1; i < count; i++) {
        long (*discount)(void) = dlsym(dlopen(words[i], RTLD_NOW), "discount");
        printf("%ld\n", discount());
    }
#endif
    return 0;
}
