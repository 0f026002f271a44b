// A JIT compiler of three functions, which it announces in a jitdump.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static int dump;

static void emit(char *place, const char *name, const char *code, uint64_t size) {
    memcpy(place, code, size);
    uint64_t record[] = {(56 + strlen(name) + 1 + size) << 32, 0, 0, (uint64_t)place, (uint64_t)place, size, 0};
    if (write(dump, record, sizeof record) < 0 || write(dump, name, strlen(name) + 1) < 0 || write(dump, code, size) < 0) _exit(1);
}

int main(int argc, char **argv) {
    char path[32];
    sprintf(path, "jit-%d.dump", getpid());
    dump = open(path, O_RDWR | O_CREAT, 0600);
    uint32_t header[10] = {0x4a695444, 1, sizeof header, 62};
    if (write(dump, header, sizeof header) < 0) return 1;
    mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0);

    char *code = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    // push rbp; mov rbp, rsp; call leaf; call leaving; pop rbp; ret
    emit(code, "outer", "\x55\x48\x89\xe5\xe8\x07\0\0\0\xe8\x12\0\0\0\x5d\xc3", 16);
    // again: dec rdi; jnz again; ret
    emit(code + 16, "leaf", "\x48\xff\xcf\x75\xfb\xc3", 6);
    // push rbp; mov rbp, rsp; leave; pop r10; again: dec rsi; jnz again; push r10; ret
    emit(code + 32, "leaving", "\x55\x48\x89\xe5\xc9\x41\x5a\x48\xff\xce\x75\xfb\x41\x52\xc3", 15);
    // With an argument, a last record of 1 GB, as a hole in the file.
    uint64_t huge[2] = {1ull << 62};
    if (argc > 1 && (write(dump, huge, sizeof huge) < 0 || ftruncate(dump, 1ll << 31) < 0)) return 1;
    // Each new mapping covers the functions, and must not erase their names.
    while (clock() < CLOCKS_PER_SEC / 2) {
        mprotect(code, 8192, PROT_READ | PROT_EXEC);
        ((void (*)(long, long))code)(20000000, 20000000);
        mprotect(code, 8192, PROT_READ | PROT_EXEC | PROT_WRITE);
    }
}
