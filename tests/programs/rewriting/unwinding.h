// Has counting_runtime.c unwind at its probes, and count how the result compares with its own stack.

void prepare_unwinder(void);
_Bool open_calls(const uint64_t position[3], _Bool is_resume, uint64_t readable[2], void *each, void *state);

static __thread uint64_t readable[2] __attribute__((tls_model("initial-exec")));

struct comparison {
    uint64_t rsp, depth, differs;
};

// No return address shows an import that was reached by a tail jump.
static void skip_tails(struct comparison *state) {
    while (state->depth && stack.probes[state->depth] == TAIL) state->depth--;
}

static void compare_call(struct comparison *state, uint64_t key, uint64_t frame) {
    if (frame < state->rsp) return count(key + RETURNED);
    skip_tails(state);
    if (state->depth && stack.keys[state->depth] == key && stack.frames[state->depth] == frame) state->depth--;
    else state->differs = 1;
}

static void unwind(enum probe probe, uint64_t rsp) {
    if (stack.depth >= DEEPEST - 1) return;
    const uint64_t *top = (uint64_t *)rsp, position[] = {top[-1], rsp, top[-11]};
    struct comparison state = {rsp, stack.depth};
    _Alignas(16) char vectors[512];
    __asm__ volatile("fxsave %0" : "=m"(vectors));
    _Bool is_whole = open_calls(position, probe == RESUME, readable, compare_call, &state);
    __asm__ volatile("fxrstor %0" : : "m"(vectors));
    skip_tails(&state);
    count(state.differs ? DIFFERS : !is_whole ? CUT : state.depth ? OTHER_ROOT : WHOLE);
}
