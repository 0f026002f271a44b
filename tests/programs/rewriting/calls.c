// Each kind of call and jump that a compiler makes, a known number of times.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noinline))

static volatile int sink, ten = 10;

KEEP int fib(int n) {
    int result = n < 2 ? n : fib(n - 1) + fib(n - 2);
    sink = result;
    return result;
}

KEEP int twice(int n) { return sink = 2 * n; }
KEEP int maybe_twice(int n) { return n ? twice(n) : 0; }

KEEP int is_odd(int n);
KEEP int is_even(int n) { return n == 0 ? 1 : is_odd(n - 1); }
KEEP int is_odd(int n) { return n == 0 ? 0 : is_even(n - 1); }

KEEP __attribute__((cold)) void complain(int n) { sink = n; }

KEEP int choose(int which, int n) {
    switch (which) {
    case 0: return n + sink;
    case 1: return n * 7;
    case 2: return twice(n) + 1;
    case 3: return n ^ 0x55;
    case 4: complain(n); return n - 9;
    case 5: return n << 3;
    case 6: return ~n;
    default: return 0;
    }
}

KEEP int interpret(const unsigned char *code) {
    static void *const operations[] = {&&add, &&triple, &&stop};
    int value = 0;
    goto *operations[*code++];
add:
    value += ten;
    goto *operations[*code++];
triple:
    value *= 3;
    goto *operations[*code++];
stop:
    return value;
}

KEEP int through(int (*function)(int), int n) { return function(n); }
KEEP size_t length_of(const char *text) { return strlen(text); }

// gcc sees that this leaves most registers alone, and keeps the caller's values in them.
KEEP static long mix(long a, long b, long c, long d, long e, long f) { return a + 2 * b + 3 * c + 5 * d + 7 * e + f; }
KEEP long reuse(long a, long b, long c, long d, long e, long f) {
    long g = a * f + sink, h = b * e + sink, i = c * d + sink;
    return mix(a, b, c, d, e, f) * g + h * a + i * b + c * d + e * f;
}

KEEP long double total(int count, ...) {
    va_list list;
    va_start(list, count);
    long double sum = 0;
    while (count--) sum += va_arg(list, double);
    va_end(list);
    return sum;
}

int main(int argc, char **argv) {
    int (*volatile pointer)(int) = twice;
    const char *volatile word = "seven";
    long sum = fib(ten) + is_even(argc > 1 ? atoi(argv[1]) : 10000000);
    for (int n = 0; n < ten; n++) {
        sum += maybe_twice(n % 2) + choose(n, n) + through(pointer, n) + length_of(word);
        sum += reuse(n, ten, n + 2, ten + 3, n + 4, ten + 5);
    }
    static const unsigned char code[] = {0, 1, 0, 1, 1, 2};
    printf("%ld %d %d %Lf\n", sum, interpret(code + sink % 1), pointer == twice, total(3, 0.5, 1.25, 1.0 * ten));
    return 3;
}
