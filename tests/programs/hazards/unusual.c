/* For unusual compiler flags. It also traps every floating-point exception, and prints the flags that it finds. */
#define _GNU_SOURCE
#include <fenv.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline))

int odd(int number);
APART int even(int number) { return number ? odd(number - 1) : 1; }
APART int odd(int number) { return number ? even(number - 1) : 0; }

int main(int count, char **arguments) {
    printf("flags %d\n", fetestexcept(FE_ALL_EXCEPT));
    fflush(stdout);
    feenableexcept(FE_ALL_EXCEPT);
    if (!fork()) _exit(!puts("child"));
    int status;
    wait(&status);
    printf("even %d\nstatus %d\n", even(999 + count), status);
}
