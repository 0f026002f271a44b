// Does what its arguments say, in pairs: see `main`.
#include "which.h"
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

void describe(void) __attribute__((weak));
static void *last;

static void use(void *handle) {
    if (!handle) return (void)printf("not loaded: %s\n", dlerror() ?: "no error");
    ((void (*)(void))dlsym(last = handle, "describe"))();
}

static void *open_now(void *name) { return dlopen(name, RTLD_NOW); }

static void *open_on_least_stack(char *name) {
    pthread_attr_t attributes;
    pthread_t thread;
    void *handle = 0;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    if (pthread_create(&thread, &attributes, open_now, name) == 0) pthread_join(thread, &handle);
    return handle;
}

// Forks while another thread is, with a slow monitor, in the middle of `dlopen`.
static void fork_while_opening(char *slow, char *other) {
    pthread_t thread;
    void *handle;
    pthread_create(&thread, 0, open_now, slow);
    usleep(100000);
    if (fork() == 0) use(open_now(other)), _exit(0);
    wait(0);
    pthread_join(thread, &handle);
    use(handle);
}

static void ignore(int signal) {}

static void interrupt_every(int microseconds) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, 0);
}

int main(int count, char **arguments) {
    setvbuf(stdout, 0, _IONBF, 0);
    printf("program: %s\n", which());
    if (describe) describe();
    for (char **it = arguments + 1; *it; it += 2) {
        char *verb = it[0], *name = it[1];
        if (!strcmp(verb, "open")) use(open_now(name));
        else if (!strcmp(verb, "find")) use(dlopen(name, RTLD_NOW | RTLD_NOLOAD));
        else if (!strcmp(verb, "apart")) printf("apart %d\n", dlmopen(LM_ID_NEWLM, name, RTLD_NOW) != 0);
        else if (!strcmp(verb, "nested")) use(((void *(*)(char *))dlsym(last, "open_from_plugin"))(name));
        else if (!strcmp(verb, "thread")) use(open_on_least_stack(name));
        else if (!strcmp(verb, "fork")) fork_while_opening(name, it[2]), it++;
        else if (!strcmp(verb, "close")) for (int i = atoi(name); i > 0; i--) dlclose(last);
        else if (!strcmp(verb, "interrupt")) interrupt_every(atoi(name));
        else if (!strcmp(verb, "cd")) printf("cd %d\n", chdir(name));
        else if (!strcmp(verb, "run")) printf("run %d\n", system(name));
        else return 2;
    }
}
