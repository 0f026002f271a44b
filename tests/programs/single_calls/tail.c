/* `handle` ends by jumping to `reply`, and `serve` by returning. */
#define APART __attribute__((noipa))

static volatile int sink;

APART void reply(void) {
    for (int i = 0; i < 100; i++) sink++;
}

APART void handle(void) {
    reply();
    reply();
}

APART void serve(void) {
    handle();
    sink++;
}

int main(void) { serve(); }
