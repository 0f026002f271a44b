// A runtime that counts each key in the file $COUNTS, and checks the sites against a stack of its own.
// Build it with counting_probes.s and -mgeneral-regs-only.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TABLE_SIZE = 1 << 16, DEEPEST = 100, PAGE = 4096, PT_VESPER = 0x65565350 };
enum probe { ENTER, LEAVE, CALL, TAIL, RESUME, CONTROL, CONTROL_LATER, PROBES };

// Keys under which faults and the results of unwinding are counted.
enum { LEFT_OPEN = 1, NEVER_ENTERED, WRONG_FRAME, WHOLE, CUT, OTHER_ROOT, DIFFERS, CONTROLS, RETURNED = 1ul << 32 };

struct module {
    uint32_t version, first_key, key_count, origin_count;
    uint64_t address, slots, gate;
};

static struct { uint64_t key, count; } *table;
static __thread struct {
    uint64_t depth, frames[DEEPEST + 1];
    uint32_t keys[DEEPEST + 1];
    uint8_t probes[DEEPEST + 1];
} stack __attribute__((tls_model("initial-exec")));

static void count(uint64_t key) {
    for (uint64_t at = key;; at++) {
        uint64_t found = __sync_val_compare_and_swap(&table[at % TABLE_SIZE].key, 0, key);
        if (found == 0 || found == key) {
            __sync_fetch_and_add(&table[at % TABLE_SIZE].count, 1);
            return;
        }
    }
}

static int is_traced;

// The C library's `write` might spoil a register that the probes do not save.
static void trace(uint32_t probe, uint32_t argument) {
    uint32_t record[] = {probe, argument};
    long call = SYS_write;
    __asm__ volatile("syscall" : "+a"(call) : "D"(2), "S"(record), "d"(sizeof record), "m"(record) : "rcx", "r11");
}

static int close_below(uint64_t limit) {
    int closed = 0;
    for (; stack.depth && stack.frames[stack.depth] < limit; stack.depth--) closed = 1;
    return closed;
}

#ifdef UNWINDS
#include "unwinding.h"
#else
static void prepare_unwinder(void) {}
static void unwind(enum probe probe, uint64_t rsp) {}
#endif

__attribute__((visibility("hidden"))) void on_probe(enum probe probe, uint64_t rsp, uint64_t r11) {
    if (is_traced) trace(probe, r11);
    if (probe >= CONTROL) {
        count(CONTROLS);
        unwind(probe, rsp);
    } else if (probe == RESUME) {
        close_below(rsp);
        if (r11 && stack.depth < DEEPEST - 1 && stack.frames[stack.depth] != r11) count(WRONG_FRAME);
        unwind(probe, rsp);
    } else if (probe == LEAVE) {
        if (close_below(rsp)) count(LEFT_OPEN);
        unwind(probe, rsp);
        if (!close_below(rsp + 1) && stack.depth < DEEPEST) count(NEVER_ENTERED);
    } else {
        uint64_t frame = probe == CALL ? rsp - 8 : rsp;
        if (close_below(frame + 1)) count(LEFT_OPEN);
        if (probe == CALL) unwind(probe, rsp);
        if (stack.depth < DEEPEST) stack.frames[++stack.depth] = frame;
        stack.keys[stack.depth] = r11;
        stack.probes[stack.depth] = probe;
        if (probe == ENTER) unwind(probe, rsp);
        count(r11);
    }
}

extern void *const probes[PROBES];

static int attach(struct dl_phdr_info *file, size_t size, void *unused) {
    for (const Elf64_Phdr *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum; segment++) {
        if (segment->p_type != PT_VESPER) continue;
        const struct module *module = (void *)(file->dlpi_addr + segment->p_vaddr);
        void **slots = (void **)(file->dlpi_addr + module->slots);
        for (int index = 0; index < PROBES; index++) slots[index] = probes[index];
        // As the real runtime does, it puts another page in the place of the gate's.
        uint64_t *gate = (uint64_t *)(file->dlpi_addr + module->gate);
        if (*gate) continue;
        int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED;
        if (mmap(gate, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) != gate) abort();
        for (int index = 1; index < PAGE / 8; index++) gate[index] = -1;
        *gate = !getenv("GATE_CLOSED");
    }
    return 0;
}

// Attaches every instrumented module that is loaded.
void vesper_attach_module(const struct module *caller) {
    if (caller->address == 0) abort();
    if (!table) {
        int file = open(getenv("COUNTS"), O_RDWR | O_CREAT, 0600);
        if (ftruncate(file, TABLE_SIZE * sizeof *table)) abort();
        table = mmap(0, TABLE_SIZE * sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
        close(file);
        is_traced = getenv("TRACE") != NULL;
    }
    prepare_unwinder();
    dl_iterate_phdr(attach, 0);
}
