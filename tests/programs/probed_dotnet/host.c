/* Starts .NET from the libhostfxr.so that it is given, and calls Mixed.Entry. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

typedef int Entry(void);
typedef int Load(const char *, const char *, const char *, const char *, void *, Entry **);
enum { LOAD_ASSEMBLY_AND_GET_FUNCTION_POINTER = 5 };

static __attribute__((noipa)) int host_call(Entry *entry) { return printf("%d\n", entry()) < 0; }

int main(int count, char **arguments) {
    void *resolver = dlopen(arguments[count - 1], RTLD_NOW), *context;
    int (*initialize)(const char *, void *, void **) = dlsym(resolver, "hostfxr_initialize_for_runtime_config");
    int (*get_delegate)(void *, int, Load **) = dlsym(resolver, "hostfxr_get_runtime_delegate");
    Load *load;
    Entry *entry;
    if (initialize("mixed.runtimeconfig.json", NULL, &context)) return 1;
    if (get_delegate(context, LOAD_ASSEMBLY_AND_GET_FUNCTION_POINTER, &load)) return 2;
    if (load(realpath("mixed.dll", NULL), "Mixed, mixed", "Entry", (const char *)-1, NULL, &entry)) return 3;
    return host_call(entry) + 0 * fflush(stdout);
}
