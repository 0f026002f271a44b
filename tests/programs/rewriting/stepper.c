// A library that steps through its program, and unwinds from every instruction of the rewriter's making.
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <ucontext.h>
#include <unwind.h>

static uintptr_t code_start, code_end, entry;
static long whole, cut;

static int find_new_code(struct dl_phdr_info *program, size_t size, void *unused) {
    for (const Elf64_Phdr *segment = program->dlpi_phdr; segment < program->dlpi_phdr + program->dlpi_phnum; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X) {
            code_start = program->dlpi_addr + segment->p_vaddr;
            code_end = code_start + segment->p_memsz;
        }
    }
    return 1;
}

static _Unwind_Reason_Code note_start(struct _Unwind_Context *frame, void *reached) {
    *(int *)reached |= _Unwind_GetIP(frame) - entry < 48;
    return _URC_NO_REASON;
}

static void on_step(int signal, siginfo_t *info, void *context) {
    uintptr_t address = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    if (address < code_start || address >= code_end) return;
    int reached = 0;
    _Unwind_Backtrace(note_start, &reached);
    reached ? whole++ : cut++;
}

__attribute__((constructor)) static void start(void) {
    int reached;
    entry = getauxval(AT_ENTRY);
    dl_iterate_phdr(find_new_code, 0);
    _Unwind_Backtrace(note_start, &reached);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, 0);
    __asm__ volatile("pushf; orl $0x100, (%rsp); popf");
}

__attribute__((destructor)) static void report(void) { fprintf(stderr, "%ld %ld", whole, cut); }
