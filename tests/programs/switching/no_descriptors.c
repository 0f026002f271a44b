// Makes a mark while it can open no descriptor.
#include "../instrumenting/common.h"
#include <sys/resource.h>
#include <vesper.h>

APART void wanted(void) { work(5); }

int main(void) {
    wanted();
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    printf("%d\n", vesper_mark(1, "lost"));
    wanted();
}
