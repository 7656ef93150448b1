/* Several ways of doing one job, whose rates are held against the first one's. */
#ifndef BENCH_CONTEST_H
#define BENCH_CONTEST_H

#include "sample.h"

enum { MAX_ENTRANTS = 12, MAX_CONTESTS = 16 };

struct entrant {
    const char *name;
    double target; /* the least ratio, or 0 for none */
    double work;   /* in one run, such that the contest's unit is this for each second */
    void *state;
    void (*before)(void *state); /* may be NULL */
    void (*run)(void *state);    /* only this is timed */
    void (*after)(void *state);  /* may be NULL */
    struct sample rates;
};

struct contest {
    const char *name;
    const char *unit;
    struct entrant entrants[MAX_ENTRANTS];
    size_t count;
};

struct contests {
    struct contest all[MAX_CONTESTS];
    size_t count;
};

struct contest *add_contest(struct contests *list, const char *name, const char *unit);
void add_entrant(struct contest *contest, struct entrant entrant);

/* All run in each round, in a random order. One more round comes first, and does not count. */
void hold_contest(struct contest *contest, unsigned rounds);

/* Both do nothing for an empty list. The JSON is a member of an object, after a comma. */
void print_contests(const char *title, const struct contests *list);
void write_contests(const char *key, const struct contests *list, FILE *file);

#endif
