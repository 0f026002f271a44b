// `bypass plain|deep|apart` loads libplugin.so in that way. Only the program's own search path finds it.
#define _GNU_SOURCE
#include <dlfcn.h>

int main(int count, char **arguments) {
    char way = arguments[1][0];
    if (way == 'p' && dlopen("libplugin.so", RTLD_NOW | RTLD_DEEPBIND | RTLD_NOLOAD)) return 1;
    if (way == 'a') return !dlmopen(LM_ID_NEWLM, "libplugin.so", RTLD_NOW);
    return !dlopen("libplugin.so", RTLD_NOW | (way == 'd' ? RTLD_DEEPBIND : 0));
}
