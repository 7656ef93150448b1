/* Pairs of times from one run, whose ratio has a target. */
#ifndef BENCH_COMPARISON_H
#define BENCH_COMPARISON_H

#include "sample.h"

#include <stdio.h>

enum { MAX_COMPARISONS = 16 };

/* The ratio is that of the slower one's median to the faster one's. */
struct comparison {
    char name[96];
    const char *slower_name;
    const char *faster_name;
    struct sample slower_ms;
    struct sample faster_ms;
    double at_least; /* each is 0 if it is not the target */
    double at_most;
};

struct comparisons {
    struct comparison all[MAX_COMPARISONS];
    size_t count;
};

struct comparison *add_comparison(struct comparisons *list, struct comparison comparison);
void add_times(struct comparison *comparison, double slower_ms, double faster_ms);

void print_comparisons(struct comparisons *list);

/* As members of an object, each after a comma. It follows the printing, which sorts them. */
void write_comparisons(const struct comparisons *list, FILE *file);

double milliseconds_now(void);

#endif
