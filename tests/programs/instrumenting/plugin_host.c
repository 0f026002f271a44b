/* Loads each plugin in turn, calls it, and unloads it. It also calls a library that it is linked with. */
#include "common.h"
#include <dlfcn.h>

void linked(int times);

APART void in_host(void) { work(1); }

int main(int count, char **arguments) {
    for (int i = 0; i < 5; i++) linked(2);
    for (int i = 1; i < count; i++) {
        void *plugin = dlopen(arguments[i], RTLD_NOW);
        ((void (*)(int))dlsym(plugin, "entry"))(100 * i);
        dlclose(plugin);
    }
}
