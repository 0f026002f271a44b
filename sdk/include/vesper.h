/* Vesper's control API: switch recording on and off, set marks, and give names.
 *
 *     cc shop.c $(pkg-config --cflags --libs vesper)
 *
 *     vesper_start(VESPER_THREAD, VESPER_CURRENT);
 *     import_orders();
 *     vesper_stop(VESPER_THREAD, VESPER_CURRENT);
 *
 *     vesper record --paused -- ./a.out
 *
 * The calls work under every method, in `vesper record` and in a session, and from any thread. With no session
 * they do nothing and return VESPER_NO_SESSION, so they can stay in a program that ships. Only a level or an
 * argument that could never be right is reported as that. A change has taken effect when its call returns.
 *
 * The session, each process and each thread has a switch. A thread is recorded when the narrowest switch that is
 * set is on, and none of its three levels is suspended. `vesper session on` and its like move the same switches.
 */

#ifndef VESPER_H
#define VESPER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum vesper_status {
    VESPER_OK = 0,
    /* Nothing is recording, or the session does not admit this process. */
    VESPER_NO_SESSION = 1,
    VESPER_NO_SUCH_LEVEL = 2,
    /* There is no such process, or no such thread in this process. */
    VESPER_NO_SUCH_ID = 3,
    /* A mark's id or time is not above zero, or a name is null or empty. */
    VESPER_INVALID_ARGUMENT = 4,
    /* The text was too long. It was cut, and the call took effect. */
    VESPER_TRUNCATED = 5,
    /* The first name stays. */
    VESPER_ALREADY_NAMED = 6,
    /* The session holds as many switches, marks or names as it can. */
    VESPER_NO_ROOM = 7
} vesper_status;

typedef enum vesper_level {
    /* The id is ignored. */
    VESPER_SESSION = 0,
    /* The id is a process id. */
    VESPER_PROCESS = 1,
    /* The id is that of a thread of the calling process, as gettid() gives it. */
    VESPER_THREAD = 2
} vesper_level;

/* In place of an id: the caller's own process or thread. */
#define VESPER_CURRENT 0xffffffffu

/* In bytes of UTF-8, without the terminator. */
#define VESPER_LONGEST_MARK_TEXT 1023
#define VESPER_LONGEST_NAME 127

/* Switches a level on. Whatever is switched off beneath it stays off.
 *
 * For a process or a thread, a start that follows vesper_stop only undoes that stop. So code that leaves a stretch
 * out with a stop and a start never switches on what was off. */
vesper_status vesper_start(vesper_level level, uint32_t id);

/* Switches a level off, and with it all that is switched on beneath it. */
vesper_status vesper_stop(vesper_level level, uint32_t id);

/* Keeps a level out of the recording whatever the switches say, until it is resumed. Suspends nest, so this is the
 * pair for a library, or for code that does not know the state of the switches. */
vesper_status vesper_suspend(vesper_level level, uint32_t id);

/* Undoes one suspend of that level. With none in force it does nothing. */
vesper_status vesper_resume(vesper_level level, uint32_t id);

/* Sets a mark, whether or not the caller is being recorded, and cuts the whole profile there:
 *
 *     vesper report --from mark:1 --to mark:2
 *
 * The id is above zero, and may be used many times. The text may be null. The call waits for Vesper's answer, so
 * it is not for an inner loop. */
vesper_status vesper_mark(int32_t id, const char *text);

/* Sets a mark at a moment that has passed, in nanoseconds of CLOCK_MONOTONIC. It does not cut the profile, so a
 * time filter at it snaps to the nearest slice. */
vesper_status vesper_mark_at(int64_t monotonic_ns, int32_t id, const char *text);

/* Names the run, a process or a thread in reports and their filters. Each can be named once. The name that the
 * system has for it does not change. */
vesper_status vesper_name(vesper_level level, uint32_t id, const char *name);

/* 1 if the calling thread is being recorded, 0 if it is not, and -1 with no session. */
int vesper_is_recording(void);

#ifdef __cplusplus
}
#endif

#endif
