// A profiler for .NET that hears of every allocation and does nothing. One object is its class factory too.
#include <stdint.h>
#include <stdlib.h>

enum { SLOTS = 80, SET_EVENT_MASK = 16, ALLOCATIONS = 0x800100, NO_INTERFACE = (int)0x80004002 };
enum { CLASS_FACTORY = 1, CALLBACK_1 = 0x176fbed1, CALLBACK_2 = (int)0x8a8cc829 };

static void *factory_slots[SLOTS], *profiler_slots[SLOTS];
static void **factory = factory_slots, **profiler = profiler_slots;

static int nothing(void) { return 0; }

// An interface is told by the first word of its id.
static int query(void *self, const int *id, void **object) {
    int is_known = *id == 0 || *id == CLASS_FACTORY || *id == CALLBACK_1 || *id == CALLBACK_2;
    *object = is_known ? self : NULL;
    return is_known ? 0 : NO_INTERFACE;
}

static int create(void *self, void *outer, const int *id, void **object) { return query(&profiler, id, object); }

static int initialize(void *self, void ***info) {
    if (((int (*)(void *, uint32_t))(*info)[SET_EVENT_MASK])(info, ALLOCATIONS) < 0) abort();
    return 0;
}

int DllGetClassObject(const void *class, const void *id, void **object) {
    for (int slot = 0; slot < SLOTS; slot++) factory_slots[slot] = profiler_slots[slot] = slot ? (void *)nothing : query;
    factory_slots[3] = create;
    profiler_slots[3] = initialize;
    *object = &factory;
    return 0;
}
