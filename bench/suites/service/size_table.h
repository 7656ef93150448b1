/* The throughput for every case and batch size. */
#ifndef BENCH_SUITES_SERVICE_SIZE_TABLE_H
#define BENCH_SUITES_SERVICE_SIZE_TABLE_H

#include "suites/service/hand_written.h"

#include <stdio.h>

enum { MAX_SIZES = 9 };

/* The rows before these are the families. SUBMIT_MANY and SUBMIT_EACH have a user's kernel. */
enum { CUPY = FAMILY_COUNT, PYTORCH, SUBMIT_MANY, SUBMIT_EACH, READY_MADE, ROW_COUNT };

struct size_cell {
    struct sample rates; /* GB/s each way */
    unsigned depth;      /* of a family */
    double group_size;   /* of Penstock */
};

struct size_column {
    size_t batch_bytes;
    const char *name;
    bool is_measured; /* the peers are measured later */
    struct size_cell cells[ROW_COUNT];
};

/* The table is in shared memory. The quick form has three of the sizes. */
void open_size_table(bool is_quick);
size_t size_count(void);
struct size_column *size_column(size_t index);
const char *row_name(size_t row);

void add_size_figures(void);
void print_size_table(void);
void write_size_table(FILE *file);

#endif
