/* Each loaded copy has its own state, so the first call always gives 5. */
static volatile long granted;

long discount(void) {
    do granted++; while (granted % 5 != 0);
    return granted;
}
