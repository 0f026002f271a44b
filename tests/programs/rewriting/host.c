// Loads library.c, calls it and unloads it, three times.
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
    for (int round = 0; round < 3; round++) {
        void *library = dlopen(argv[1], RTLD_LAZY);
        int (*measure_twice)(const char *) = dlsym(library, "measure_twice");
        printf("%d\n", measure_twice("seven"));
        dlclose(library);
    }
}
