// Calls each function of assembly.s five times.
#include <stdio.h>

#define EACH(X) \
    X(loops_at_3) X(loops_at_0) X(entered_at_3) X(enters_at_3) X(entered_without_cfi) X(has_no_cfi) \
    X(entered_in_middle) X(enters_middle) X(entered_and_loops) X(enters_loop) X(cramped) X(padded) X(tests_flags) \
    X(passes_red_zone) X(jumps_with_state) X(fills_red_zone) X(counts_in_rcx) X(calls_itself_inside) \
    X(falls_through) X(fallen_into) X(is_read) X(reads_code) X(calls_through_stack)

#define DECLARE(name) long name(long, long);
#define CALL(name) printf(#name " %ld\n", name(n, 0));

EACH(DECLARE)

int main(void) {
    for (volatile long n = 2; n < 7; n++) {
        EACH(CALL)
    }
}
