static __attribute__((noipa)) int native_step(int (*visit)(int)) { return visit(1) + 1; }

int native_walk(int count, int (*visit)(int)) {
    int sum = 0;
    for (int i = 0; i < count; i++) sum += native_step(visit);
    return sum;
}
