// Calls the library that it is linked with, if any, and each plugin that it is given.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

void *(*volatile allocate)(size_t);

__attribute__((constructor)) static void prepare_program(void) { allocate = malloc; }

int main(int count, char **arguments) {
    free(allocate(1));
    int (*answer)(void) = dlsym(RTLD_DEFAULT, "answer");
    printf("%d\n", answer ? answer() : 0);
    for (int index = 1; index < count; index++) {
        answer = dlsym(dlopen(arguments[index], RTLD_NOW), "answer");
        printf("%d\n", answer());
    }
}
