/* Built as C and as C++, with and without UNICODE. With an argument, it expects a session that is switched off. */
#include "work.h"
#include <VSPerf.h>

#define NO_ID 4194305
#define NO_LEVEL ((PROFILE_CONTROL_LEVEL)0)
#ifdef UNICODE
#define ACUTE L"\xe9"
#else
#define ACUTE "\xc3\xa9"
#endif

#ifdef __cplusplus
extern "C" {
#endif
WORK(before) WORK(in_region) WORK(suspended) WORK(after)
#ifdef __cplusplus
}
#endif

static LPCTSTR acutes(int count) {
    static TCHAR text[1000];
    const size_t length = sizeof ACUTE / sizeof(TCHAR) - 1;
    while (count--) memcpy(text + count * length, ACUTE, length * sizeof(TCHAR));
    return text;
}

static void alone(void) {
    EXPECT(StartProfile(PROFILE_GLOBAL, PROFILE_CURRENTID), PROFILE_ERROR_MODE_NEVER);
    EXPECT(StopProfile(PROFILE_GLOBALLEVEL, PROFILE_CURRENTID), PROFILE_ERROR_MODE_NEVER);
    EXPECT(SuspendProfile(PROFILE_PROCESSLEVEL, PROFILE_CURRENTID), PROFILE_ERROR_MODE_NEVER);
    EXPECT(ResumeProfile(PROFILE_THREADLEVEL, PROFILE_CURRENTID), PROFILE_ERROR_MODE_NEVER);
    EXPECT(MarkProfile(1), MARK_ERROR_MODE_NEVER);
    EXPECT(CommentMarkProfile(1, TEXT("a")), MARK_ERROR_MODE_NEVER);
    EXPECT(CommentMarkAtProfile(1, 1, _T("a")), MARK_ERROR_MODE_NEVER);
    EXPECT(NameProfile(TEXT("a"), PROFILE_THREADLEVEL, PROFILE_CURRENTID), NAME_ERROR_NO_SUPPORT);
}

static void names(void) {
    LPCTSTR bad = TEXT(" ,;.`~!@#$%^&*()=[]{}|\\?/<>");
    TCHAR name[] = TEXT("a_b");
    while ((name[1] = *bad++)) EXPECT(NameProfile(name, PROFILE_THREADLEVEL, PROFILE_CURRENTID), NAME_ERROR_INVALID_NAME);
    EXPECT(NameProfile(NULL, PROFILE_THREADLEVEL, PROFILE_CURRENTID), NAME_ERROR_INVALID_NAME);
    EXPECT(NameProfile(TEXT(""), PROFILE_THREADLEVEL, PROFILE_CURRENTID), NAME_ERROR_INVALID_NAME);
    EXPECT(NameProfile(TEXT("1a"), PROFILE_THREADLEVEL, PROFILE_CURRENTID), NAME_ERROR_INVALID_NAME);
    EXPECT(NameProfile(TEXT("a"), NO_LEVEL, PROFILE_CURRENTID), NAME_ERROR_LEVEL_NOEXIST);
    EXPECT(NameProfile(TEXT("a"), PROFILE_THREADLEVEL, NO_ID), NAME_ERROR_ID_NOEXIST);
    EXPECT(NameProfile(acutes(31), PROFILE_THREADLEVEL, PROFILE_CURRENTID), NAME_OK);
    EXPECT(NameProfile(TEXT("a_1"), PROFILE_THREADLEVEL, PROFILE_CURRENTID), NAME_ERROR_REDEFINITION);
    EXPECT(NameProfile(acutes(32), PROFILE_PROCESSLEVEL, PROFILE_CURRENTID), NAME_ERROR_TEXTTRUNCATED);
}

static void recorded(void) {
    struct timespec then;
    __int64 then_ns;
    clock_gettime(CLOCK_MONOTONIC, &then);
    then_ns = then.tv_sec * 1000000000 + then.tv_nsec;
    names();
    before();
    EXPECT(MarkProfile(9), MARK_ERROR_MODE_OFF);
    EXPECT(StartProfile(NO_LEVEL, PROFILE_CURRENTID), PROFILE_ERROR_LEVEL_NOEXIST);
    EXPECT(StartProfile(PROFILE_PROCESSLEVEL, NO_ID), PROFILE_ERROR_ID_NOEXIST);
    EXPECT(StartProfile(PROFILE_GLOBAL, PROFILE_CURRENTID), PROFILE_OK);
    in_region();
    EXPECT(MarkProfile(0), MARK_ERROR_MARKER_RESERVED);
    EXPECT(MarkProfile(-1), MARK_ERROR_MARKER_RESERVED);
    EXPECT(MarkProfile(2), MARK_OK);
    EXPECT(CommentMarkProfile(3, acutes(255)), MARK_OK);
    EXPECT(CommentMarkProfile(4, acutes(256)), MARK_TEXTTOOLONG);
    EXPECT(CommentMarkAtProfile(then_ns, 1, TEXT("early")), MARK_OK);
    EXPECT(SuspendProfile(PROFILE_THREADLEVEL, PROFILE_CURRENTID), PROFILE_OK);
    suspended();
    EXPECT(CommentMarkProfile(9, NULL), MARK_ERROR_MODE_OFF);
    EXPECT(ResumeProfile(PROFILE_THREADLEVEL, PROFILE_CURRENTID), PROFILE_OK);
    EXPECT(StopProfile(PROFILE_GLOBAL, PROFILE_CURRENTID), PROFILE_OK);
    after();
}

int main(int argc, char **argv) {
    (argc == 1 || !*argv ? alone : recorded)();
    return failures;
}
