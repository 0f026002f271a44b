/* Begins switched off. The functions whose names begin with "in" are to be recorded, and no others. */
#include "work.h"
#include <pthread.h>
#include <vesper.h>

#define OK(call) EXPECT(call, VESPER_OK)

WORK(before) WORK(in_session) WORK(suspended) WORK(still_suspended) WORK(in_resumed) WORK(bracketed)
WORK(in_after_bracket) WORK(between) WORK(in_worker) WORK(beside_worker) WORK(in_process) WORK(after)

static void *worker(void *unused) {
    OK(vesper_name(VESPER_THREAD, VESPER_CURRENT, "the worker"));
    OK(vesper_start(VESPER_THREAD, VESPER_CURRENT));
    in_worker();
    return unused;
}

int main(void) {
    pthread_t thread;
    before();
    OK(vesper_start(VESPER_SESSION, 0));
    in_session();
    OK(vesper_suspend(VESPER_PROCESS, VESPER_CURRENT));
    OK(vesper_suspend(VESPER_PROCESS, getpid()));
    suspended();
    OK(vesper_resume(VESPER_PROCESS, VESPER_CURRENT));
    still_suspended();
    OK(vesper_resume(VESPER_PROCESS, VESPER_CURRENT));
    OK(vesper_mark(1, "resumed"));
    in_resumed();
    OK(vesper_mark(2, NULL));
    OK(vesper_stop(VESPER_THREAD, VESPER_CURRENT));
    bracketed();
    OK(vesper_start(VESPER_THREAD, VESPER_CURRENT));
    in_after_bracket();
    OK(vesper_stop(VESPER_SESSION, 0));
    between();
    pthread_create(&thread, NULL, worker, NULL);
    beside_worker();
    pthread_join(thread, NULL);
    OK(vesper_name(VESPER_PROCESS, VESPER_CURRENT, "the shop"));
    OK(vesper_start(VESPER_PROCESS, VESPER_CURRENT));
    in_process();
    OK(vesper_stop(VESPER_PROCESS, VESPER_CURRENT));
    after();
    return failures;
}
