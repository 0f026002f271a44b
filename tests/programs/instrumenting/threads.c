/* Threads end by returning, by pthread_exit and by cancellation. `threads N` also runs N in turn. */
#include "common.h"

APART void cleanup(void *name) { puts(name); STAY; }
APART void leaves(void) { pthread_exit((void *)7); }
APART void waits(void) { pause(); STAY; }
APART void middle(void (*end)(void)) {
    pthread_cleanup_push(cleanup, "cleaned up");
    end();
    pthread_cleanup_pop(0);
}
APART void *named(void *end) {
    pthread_setname_np(pthread_self(), end == leaves ? "leaver" : "waiter");
    middle(end);
    return 0;
}
APART void *brief(void *unused) { work(5); return 0; }

int main(int count, char **arguments) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, 0, named, leaves);
    pthread_join(thread, &result);
    printf("%ld\n", (long)result);
    pthread_create(&thread, 0, named, waits);
    usleep(20000);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    printf("%d\n", result == PTHREAD_CANCELED);
    for (int i = 0; i < atoi(arguments[1]); i++) {
        pthread_create(&thread, 0, brief, 0);
        pthread_join(thread, 0);
    }
    usleep(300000);
}
