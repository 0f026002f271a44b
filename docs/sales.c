// Adds up a file of orders by shop. Each line is a shop's number and an amount in cents. tutorial.md finds
// out why it is slow.
#include <stdio.h>
#include <stdlib.h>

enum { SHOPS = 3 };

static char *read_whole(const char *path) {
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t room = 0;
    if (!file || getdelim(&text, &room, '\0', file) < 0) {
        perror(path);
        exit(1);
    }
    fclose(file);
    return text;
}

// Moves the cursor past the number. Returns 0 if there is none.
static int next_number(char **cursor, long *number) {
    char *start = *cursor;
    int length = 0;
    sscanf(start, "%ld%n", number, &length);
    *cursor += length;
    return *cursor != start;
}

static void add_up(char *orders, long totals[SHOPS]) {
    long shop, cents;
    while (next_number(&orders, &shop) && next_number(&orders, &cents))
        totals[(unsigned long)shop % SHOPS] += cents;
}

int main(int count, char **arguments) {
    if (count != 2) {
        fputs("usage: sales FILE\n", stderr);
        return 2;
    }
    long totals[SHOPS] = {0};
    char *orders = read_whole(arguments[1]);
    add_up(orders, totals);
    for (int shop = 0; shop < SHOPS; shop++)
        printf("shop %d: %ld.%02ld\n", shop, totals[shop] / 100, totals[shop] % 100);
    free(orders);
}
