// A library that says what it is. With -DINNER it needs another, built with -Ddescribe=describe_inner.
#include "which.h"

void describe_inner(void);
static int calls;

void describe(void) {
    Dl_info module;
    char origin[4096] = "";
    dladdr(&calls, &module);
    void *self;
    dladdr1(&calls, &module, &self, RTLD_DL_LINKMAP);
    dlinfo(self, RTLD_DI_ORIGIN, origin);
    printf("%s: %s\n", strrchr(module.dli_fname, '/') + 1, which());
    printf("name %s, origin %s, call %d\n", module.dli_fname, origin, ++calls);
#ifdef INNER
    describe_inner();
#endif
}

void *open_from_plugin(const char *name) {
    void *volatile handle = dlopen(name, RTLD_NOW);
    return handle;
}
