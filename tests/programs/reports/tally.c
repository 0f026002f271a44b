/* Known counts: main calls batch 3 times, and each batch calls item 500 times. */
static volatile unsigned long sink;

__attribute__((noipa)) void item(int count) {
    for (int i = 0; i < count; i++) sink += i;
}

__attribute__((noipa)) void batch(void) {
    for (int i = 0; i < 500; i++) item(2000);
    sink++;
}

int main(void) {
    for (int i = 0; i < 3; i++) batch();
    return 0;
}
