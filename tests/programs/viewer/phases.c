/* Loads, then serves on two threads, with a mark between. </script><!-- <img src=x onerror="document.title='broken'"> */
#include "recording/spin.h"

#include <pthread.h>
#include <vesper.h>

#define APART __attribute__((noipa))

APART void parse(void) {
    SPIN(200); /* parsing */
}

APART void hash(int ms) {
    SPIN(ms); /* hashing */
}

APART void rare(void) { SPIN(5); }

APART void hostile(void) { SPIN(30); }

APART void load(void) {
    parse();
    rare();
    NO_TAIL_CALL;
}

APART void lookup(void) {
    hash(300);
    NO_TAIL_CALL;
}

APART void serve(void) {
    lookup();
    hostile();
    NO_TAIL_CALL;
}

APART void *audit(void *unused) {
    pthread_setname_np(pthread_self(), "<b>auditor</b>");
    hash(80);
    NO_TAIL_CALL;
    return unused;
}

int main(void) {
    pthread_t thread;
    load();
    vesper_mark(1, "<i>loaded</i>");
    pthread_create(&thread, NULL, audit, NULL);
    serve();
    pthread_join(thread, NULL);
}
