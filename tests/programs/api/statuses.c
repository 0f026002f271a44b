/* With an argument, it expects to be recorded. */
#include "work.h"
#include <errno.h>
#include <vesper.h>

/* Above the kernel's highest. */
#define NO_ID 4194305

static void alone(void) {
    int level;
    errno = EDOM;
    for (level = VESPER_SESSION; level <= VESPER_THREAD; level++) {
        EXPECT(vesper_start((vesper_level)level, VESPER_CURRENT), VESPER_NO_SESSION);
        EXPECT(vesper_stop((vesper_level)level, VESPER_CURRENT), VESPER_NO_SESSION);
        EXPECT(vesper_suspend((vesper_level)level, VESPER_CURRENT), VESPER_NO_SESSION);
        EXPECT(vesper_resume((vesper_level)level, VESPER_CURRENT), VESPER_NO_SESSION);
        EXPECT(vesper_name((vesper_level)level, VESPER_CURRENT, "a"), VESPER_NO_SESSION);
    }
    EXPECT(vesper_mark(1, "a"), VESPER_NO_SESSION);
    EXPECT(vesper_mark_at(1, 1, NULL), VESPER_NO_SESSION);
    EXPECT(vesper_is_recording(), -1);
    EXPECT(errno, EDOM);
}

static void recorded(void) {
    static char text[VESPER_LONGEST_MARK_TEXT + 2];
    struct timespec then;
    clock_gettime(CLOCK_MONOTONIC, &then);
    EXPECT(vesper_is_recording(), 1);
    EXPECT(vesper_start((vesper_level)3, VESPER_CURRENT), VESPER_NO_SUCH_LEVEL);
    EXPECT(vesper_stop(VESPER_PROCESS, NO_ID), VESPER_NO_SUCH_ID);
    EXPECT(vesper_stop(VESPER_THREAD, getppid()), VESPER_NO_SUCH_ID);
    EXPECT(vesper_resume(VESPER_THREAD, VESPER_CURRENT), VESPER_OK);
    EXPECT(vesper_suspend(VESPER_THREAD, getpid()), VESPER_OK);
    EXPECT(vesper_is_recording(), 0);

    EXPECT(vesper_mark(0, "a"), VESPER_INVALID_ARGUMENT);
    EXPECT(vesper_mark(-1, "a"), VESPER_INVALID_ARGUMENT);
    EXPECT(vesper_mark_at(0, 1, "a"), VESPER_INVALID_ARGUMENT);
    memset(text, 'x', VESPER_LONGEST_MARK_TEXT);
    EXPECT(vesper_mark(2, text), VESPER_OK);
    strcat(text, "y");
    EXPECT(vesper_mark(3, text), VESPER_TRUNCATED);
    EXPECT(vesper_mark_at(then.tv_sec * 1000000000 + then.tv_nsec, 1, "early"), VESPER_OK);

    EXPECT(vesper_name(VESPER_THREAD, VESPER_CURRENT, NULL), VESPER_INVALID_ARGUMENT);
    EXPECT(vesper_name(VESPER_THREAD, VESPER_CURRENT, ""), VESPER_INVALID_ARGUMENT);
    EXPECT(vesper_name((vesper_level)3, VESPER_CURRENT, "a"), VESPER_NO_SUCH_LEVEL);
    EXPECT(vesper_name(VESPER_PROCESS, NO_ID, "a"), VESPER_NO_SUCH_ID);
    text[VESPER_LONGEST_NAME + 1] = 0;
    EXPECT(vesper_name(VESPER_PROCESS, VESPER_CURRENT, text), VESPER_TRUNCATED);
    EXPECT(vesper_name(VESPER_PROCESS, VESPER_CURRENT, "b"), VESPER_ALREADY_NAMED);
    EXPECT(vesper_name(VESPER_SESSION, 0, "a"), VESPER_OK);
    EXPECT(vesper_name(VESPER_SESSION, 0, "b"), VESPER_ALREADY_NAMED);
}

static void flood(void) {
    int marks = 0;
    while (vesper_mark_at(1, 1, NULL) == VESPER_OK) marks++;
    EXPECT(marks, 100000);
    EXPECT(vesper_mark(1, NULL), VESPER_NO_ROOM);
}

int main(int argc, char **argv) {
    (argc == 1 ? alone : strcmp(argv[1], "flood") ? recorded : flood)();
    return failures;
}
