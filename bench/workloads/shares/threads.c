/* Four threads that mix very short calls with longer ones, each in another proportion at any moment. */
#include "shares.h"
#include <pthread.h>

enum { THREADS = 4 };

struct worker {
    pthread_t thread;
    long rounds, number;
    word brief_ticks, longer_ticks, all;
};

CALLED word brief(word x, long steps) {
    return churn(x, steps);
}

CALLED word longer(word x, long steps) {
    return churn(x, steps);
}

CALLED word run(struct worker *worker) {
    word x = 1;
    for (long round = 0; round < worker->rounds; round++) {
        long fifth = varied(400, round), fifths_brief = (worker->number + round / 10) % THREADS;
        BATCH(worker->brief_ticks, 10 * fifth * fifths_brief, x = brief(x, 16));
        BATCH(worker->longer_ticks, fifth * (5 - fifths_brief), x = longer(x, 160));
    }
    return x;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    TIMED(worker->all, run(worker));
    return NULL;
}

int main(int argc, char **argv) {
    struct worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (struct worker){.rounds = rounds_asked(argc, argv), .number = i};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i])) return 1;
    }
    word brief_ticks = 0, longer_ticks = 0, all = 0;
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        brief_ticks += workers[i].brief_ticks, longer_ticks += workers[i].longer_ticks, all += workers[i].all;
    }
    print_share("brief", brief_ticks, all);
    print_share("longer", longer_ticks, all);
}
