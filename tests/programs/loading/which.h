// Tells whether the module that includes it runs from its original or from an instrumented copy.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PT_VESPER 0x65565350

static int look_for_mark(struct dl_phdr_info *module, size_t size, void *answer) {
    int is_ours = 0, is_marked = 0;
    for (const ElfW(Phdr) *it = module->dlpi_phdr; it < module->dlpi_phdr + module->dlpi_phnum; it++) {
        is_ours |= it->p_type == PT_LOAD && (size_t)"here" - module->dlpi_addr - it->p_vaddr < it->p_memsz;
        is_marked |= it->p_type == PT_VESPER;
    }
    if (is_ours) *(const char **)answer = is_marked ? "copy" : "original";
    return is_ours;
}

static const char *which(void) {
    const char *answer = "lost";
    dl_iterate_phdr(look_for_mark, &answer);
    return answer;
}
