/* The figures, as a table and as JSON. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "by_hand.h"

#include <penstock/penstock.h>

#include <stdio.h>

enum { MAX_REPEATS = 99, TRIAL_COUNT = 5 };

/* One workload, with what it has to reach and what each contender did, in GB/s each way. */
struct trial {
    struct workload work;
    unsigned rival_role; /* Penstock is held against the fastest contender of this role */
    double target;
    double rates[MAX_CONTENDERS][MAX_REPEATS]; /* sorted */
};

struct results {
    const penstock_device_info *device;
    struct field field;
    struct balance balance;
    unsigned repeats;
    struct trial trials[TRIAL_COUNT];
};

void print_table(const struct results *results);
void write_json(const struct results *results, FILE *file);

#endif
