#include "counts.h"

#include "settings.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>

enum { CACHE_LINE_BYTES = 64 };

/* Each thread counts in a row of its own, so that threads do not compete for a cache line. */
static struct row {
    alignas(CACHE_LINE_BYTES) _Atomic int64_t values[COUNT_KINDS];
} rows[MAX_THREADS + 1];
static atomic_size_t rows_in_use;
static _Thread_local struct row *own_row;

void count_add(enum count count, int64_t change)
{
    if (!own_row)
        own_row = &rows[rows_in_use++];
    /* The row has one writer, so this can avoid the cost of an atomic addition. */
    _Atomic int64_t *value = &own_row->values[count];
    atomic_store_explicit(value, *value + change, memory_order_relaxed);
}

int64_t count_total(enum count count)
{
    int64_t total = 0;
    for (size_t i = 0; i < rows_in_use; i++)
        total += rows[i].values[count];
    return total;
}
