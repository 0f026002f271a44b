// Forks from a second thread while eight more fire probes. Each child executes the program with no environment.
#include "../instrumenting/common.h"

static volatile int stop;

APART void in_thread(void) { work(1); }
APART void in_child(void) { work(1); }

APART void *spin(void *unused) {
    while (!stop) {
        for (int i = 0; i < 100; i++) in_thread();
        usleep(100);
    }
    return 0;
}

APART void *forks(void *arguments) {
    char **given = arguments;
    for (int round = 0, status; round < atoi(given[1]); round++) {
        if (!fork()) {
            for (int i = 0; i < 10; i++) in_child();
            execve(given[0], (char *[]){given[0], 0}, (char *[]){0});
            _exit(1);
        }
        wait(&status);
        if (WEXITSTATUS(status) != 7) exit(1);
    }
    stop = 1;
    return 0;
}

int main(int count, char **arguments) {
    if (count == 1) return 7;
    pthread_t threads[9];
    for (int i = 0; i < 9; i++) pthread_create(&threads[i], 0, i < 8 ? spin : forks, arguments);
    for (int i = 0; i < 9; i++) pthread_join(threads[i], 0);
}
