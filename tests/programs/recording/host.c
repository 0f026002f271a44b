/* `host STEP...` loads each plugin, runs it and unloads it. A step that starts with ! is a shell command. */
#include "spin.h"
#include <dlfcn.h>

int main(int argc, char **argv) {
    for (char **step = argv + 1; *step; step++) {
        if (**step == '!') {
            if (system(*step + 1)) return 1;
            continue;
        }
        void *plugin = dlopen(*step, RTLD_NOW);
        ((void (*)(int))dlsym(plugin, "run"))(200);
        dlclose(plugin);
    }
    return 0;
}
