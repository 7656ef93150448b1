/* The figures, as a table and as JSON. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "by_hand.h"

#include <penstock/penstock.h>

#include <stdio.h>

enum { HEAT_REPEATS = 5, MAX_REPEATS = 199, TRIAL_COUNT = 5 };

/* One contender's runs, in GB/s each way. */
struct sample {
    size_t count;              /* 0 if it did not take part */
    double rates[MAX_REPEATS]; /* sorted */
};

double median(const struct sample *sample);

/* One workload, with what it has to reach and what each contender did. */
struct trial {
    struct workload work;
    unsigned rival_role; /* Penstock is held against the fastest of this role in the final */
    double target;
    struct sample heats[MAX_CONTENDERS];
    struct sample final[MAX_CONTENDERS];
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
