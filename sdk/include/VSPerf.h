/* The control API under the names of the classic Visual Studio Profiler, for code that was written for it.
 * Link as for vesper.h, which describes the switches that these calls move. */

#ifndef VESPER_VSPERF_H
#define VESPER_VSPERF_H

#include <stddef.h>

/* A program that has these from a portability header of its own keeps them. A typedef cannot be tested for, so
 * define VSPERF_NO_WINDOWS_TYPES if that header's differ. The declarations below need none of them. */
#ifndef VSPERF_NO_WINDOWS_TYPES
#if !defined(__int64) && !defined(_MSC_EXTENSIONS)
#if (defined(__STDC_VERSION__) && __STDC_VERSION__ >= 199901L) || (defined(__cplusplus) && __cplusplus >= 201103L)
#define __int64 long long
#else
/* C89 and C++98 have no long long. */
#define __int64 __INT64_TYPE__
#endif
#endif

#if defined(UNICODE) || defined(_UNICODE)
#define VSPERF_TEXT(text) L##text
#define VSPERF_CHAR wchar_t
#else
#define VSPERF_TEXT(text) text
#define VSPERF_CHAR char
#endif

#ifndef TCHAR
typedef VSPERF_CHAR TCHAR;
#endif
#ifndef LPCTSTR
typedef const VSPERF_CHAR *LPCTSTR;
#endif
#ifndef TEXT
#define TEXT(text) VSPERF_TEXT(text)
#endif
#ifndef _T
#define _T(text) VSPERF_TEXT(text)
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef int PROFILE_COMMAND_STATUS;

typedef enum PROFILE_CONTROL_LEVEL {
    PROFILE_GLOBALLEVEL = 1,
    PROFILE_PROCESSLEVEL = 2,
    PROFILE_THREADLEVEL = 3
} PROFILE_CONTROL_LEVEL;

#define PROFILE_GLOBAL PROFILE_GLOBALLEVEL

/* In place of an id: the caller's own process or thread. */
#define PROFILE_CURRENTID 0xffffffffu

#define PROFILE_OK 0
#define PROFILE_ERROR_NOT_YET_IMPLEMENTED 1 /* The session has no room for another switch. */
#define PROFILE_ERROR_MODE_NEVER 2          /* There is no session. */
#define PROFILE_ERROR_LEVEL_NOEXIST 3
#define PROFILE_ERROR_ID_NOEXIST 4

/* vesper_start, vesper_stop, vesper_suspend and vesper_resume. */
PROFILE_COMMAND_STATUS StartProfile(PROFILE_CONTROL_LEVEL Level, unsigned int dwId);
PROFILE_COMMAND_STATUS StopProfile(PROFILE_CONTROL_LEVEL Level, unsigned int dwId);
PROFILE_COMMAND_STATUS SuspendProfile(PROFILE_CONTROL_LEVEL Level, unsigned int dwId);
PROFILE_COMMAND_STATUS ResumeProfile(PROFILE_CONTROL_LEVEL Level, unsigned int dwId);

/* After any MARK_ERROR_ no mark was set. */
#define MARK_OK 0
#define MARK_ERROR_MODE_NEVER 1      /* There is no session. */
#define MARK_ERROR_MODE_OFF 2        /* The calling thread is not being recorded. */
#define MARK_ERROR_MARKER_RESERVED 3 /* The id is not above zero. */
#define MARK_TEXTTOOLONG 4           /* The mark was set, with the first 255 characters. */
#define MARK_ERROR_NO_SUPPORT 5      /* Never returned: marks work under every method. */
#define MARK_ERROR_OUTOFMEMORY 6     /* The session holds as many marks as it can. */

/* Only the low 32 bits of lMarker count, as on Windows. Narrow text is UTF-8, and a comment may be null.
 * dnTimestamp is in nanoseconds of CLOCK_MONOTONIC. */
PROFILE_COMMAND_STATUS MarkProfile(long lMarker);
PROFILE_COMMAND_STATUS CommentMarkProfileA(long lMarker, const char *szComment);
PROFILE_COMMAND_STATUS CommentMarkProfileW(long lMarker, const wchar_t *szComment);
PROFILE_COMMAND_STATUS CommentMarkAtProfileA(__INT64_TYPE__ dnTimestamp, long lMarker, const char *szComment);
PROFILE_COMMAND_STATUS CommentMarkAtProfileW(__INT64_TYPE__ dnTimestamp, long lMarker, const wchar_t *szComment);

#define NAME_OK 0
#define NAME_ERROR_TEXTTRUNCATED 1 /* The first 31 characters were taken. */
#define NAME_ERROR_REDEFINITION 2  /* The first name stays. */
#define NAME_ERROR_LEVEL_NOEXIST 3
#define NAME_ERROR_ID_NOEXIST 4
#define NAME_ERROR_INVALID_NAME 5
#define NAME_ERROR_NO_SUPPORT 6  /* There is no session. */
#define NAME_ERROR_OUTOFMEMORY 7 /* The session holds as many names as it can. */

/* A name is invalid if it is null or empty, begins with a digit, or has white space or any of
 *     , ; . ` ~ ! @ # $ % ^ & * ( ) = [ ] { } | \ ? / < >
 * vesper_name has no such rule. */
PROFILE_COMMAND_STATUS NameProfileA(const char *pszName, PROFILE_CONTROL_LEVEL Level, unsigned int dwId);
PROFILE_COMMAND_STATUS NameProfileW(const wchar_t *pszName, PROFILE_CONTROL_LEVEL Level, unsigned int dwId);

/* The library also exports the plain names, for narrow text. */
#if defined(UNICODE) || defined(_UNICODE)
#if __SIZEOF_WCHAR_T__ != 4
#error "The W functions take the system's wchar_t of 32 bits. Build without -fshort-wchar, or without UNICODE."
#endif
#define CommentMarkProfile CommentMarkProfileW
#define CommentMarkAtProfile CommentMarkAtProfileW
#define NameProfile NameProfileW
#else
#define CommentMarkProfile CommentMarkProfileA
#define CommentMarkAtProfile CommentMarkAtProfileA
#define NameProfile NameProfileA
#endif

#ifdef __cplusplus
}
#endif

#endif
